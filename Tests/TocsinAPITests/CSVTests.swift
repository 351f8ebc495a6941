import Testing

@testable import TocsinAPI

struct CSVTests {
    @Test(arguments: [
        ("db1", "db1"), ("[FIRING:1] Zoë", "\"[FIRING:1] Zoë\""), ("a,\"b\"", "\"a,\"\"b\"\"\""), ("", ""),
        ("=1+1", "'=1+1"), ("+49", "'+49"), ("-x", "'-x"), ("@SUM(A1)", "'@SUM(A1)"), ("＝1", "'＝1"),
        ("\t=1", "\"' =1\""), ("a\r\n=1", "\"a  =1\""), ("a;=1", "\"a;'=1\""), ("a;\"=1", "\"a;'\"\"=1\""),
        ("007", "'007"), ("1e5", "'1e5"), ("3-4", "'3-4"), ("TRUE", "'TRUE"), ("dec-03", "'dec-03"),
        ("decoder1", "decoder1"), ("'a", "''a"),
    ])
    func textStaysText(text: String, field: String) {
        var csv = CSV(headings: ["key", "count", "median", "date"])
        csv.add([.text(text), .count(7), .number(nil), .date("2027-10-25")])
        #expect(csv.text == "\u{FEFF}key,count,median,date\r\n\(field),7,,2027-10-25\r\n")
    }
}
