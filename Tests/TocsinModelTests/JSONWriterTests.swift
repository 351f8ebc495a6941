import Testing
import TocsinModel

struct JSONWriterTests {
    @Test(arguments: [
        ("\"", #"\""#), ("\\", #"\\"#), ("\n", #"\n"#), ("\u{1F}", #"\u001f"#), ("\u{7F}", #"\u007f"#),
        ("\u{2028}", #"\u2028"#), ("é", "é"), ("~ ", "~ "),
    ])
    func aCharacterIsWrittenAlikeAtEveryPlaceInALongText(character: String, written: String) {
        for place in 0...40 {
            let before = String(repeating: "a", count: place)
            let after = String(repeating: "z", count: 40 - place)
            var writer = JSONWriter()
            writer.string(before + character + after)
            #expect(String(decoding: writer.bytes, as: UTF8.self) == "\"" + before + written + after + "\"")
        }
    }
}
