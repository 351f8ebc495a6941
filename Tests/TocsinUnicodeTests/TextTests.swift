import Testing
import TocsinUnicode

struct TextTests {
    @Test(arguments: [
        ("ALERTS", "alerts"), ("Cafe\u{301}", "café"), ("STRASSE", "Straße"), ("ΟΔΟΣ", "οδος"), ("ｐｒｏｄ", "prod"),
        ("⚠\u{FE0F}", "⚠"), ("a\u{200B}b", "ab"),
    ])
    func spellingsOfOneNameFoldToTheSameBytes(first: String, second: String) {
        #expect(Array(first.folded.utf8) == Array(second.folded.utf8))
    }

    @Test func accentsAndTextAfterANulStillCount() {
        #expect("café".folded != "cafe".folded)
        #expect("é\0a".folded != "é\0b".folded)
    }

    @Test func onlyOuterSpacesAreTrimmed() {
        #expect("\u{A0} a b\r\n".withoutOuterSpaces == "a b")
        #expect(" \t".withoutOuterSpaces == "")
    }

    @Test func aCutEndsOnAWholeCharacterAndIsMarked() {
        #expect("abcdef".cut(toByteCount: 6) == "abcdef")
        #expect("abcdefg".cut(toByteCount: 6) == "abc…")
        #expect("a👨‍👩‍👧b".cut(toByteCount: 16) == "a…")
    }
}

extension TextTests {
    @Test func longTextFoldsAlikeInEitherUnicodeForm() {
        let (composed, decomposed) = (
            String(repeating: "É한", count: 500), String(repeating: "e\u{301}\u{1112}\u{1161}\u{11AB}", count: 500)
        )
        #expect(Array(composed.folded.utf8) == Array(decomposed.folded.utf8))
    }

    @Test func anEndlessRunOfMarksIsReorderedOnlyWithinPieces() {
        let text = "x" + String(repeating: "\u{301}", count: 5000) + String(repeating: "\u{316}", count: 5000)
        #expect(text.folded.unicodeScalars.count == 10_001 && text.folded.unicodeScalars.last == "\u{316}")
    }
}
