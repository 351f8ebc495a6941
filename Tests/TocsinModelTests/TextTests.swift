import Testing
import TocsinModel

struct TextTests {
    @Test(arguments: [("a.b-c_~", "a.b-c_~"), ("a/b c&é", "a%2Fb%20c%26%C3%A9"), ("..", "%2E%2E"), ("\n", "%0A")])
    func anyTextIsSafeInAURL(text: String, encoded: String) {
        #expect(text.percentEncoded() == encoded)
    }

    @Test(arguments: [64, 65]) func wordsAfterThe64thAreIgnored(count: Int) {
        #expect(SearchPhrases.phrases(in: (1...count).map(String.init).joined(separator: " ")).last == "64")
    }
}
