import Testing

@testable import TocsinHTTP

@Suite struct SenderLineTests {
    @Test func aSenderWaitsForOneItemOfEachOtherSender() {
        var line = SenderLine<Int>()
        for item in 1...4 { line.append(item, from: "flood") }
        line.append(10, from: "other")
        var order: [Int] = []
        while let item = line.popFirst() {
            order.append(item)
            if item == 2 { line.append(11, from: "other") }
        }
        #expect(order == [1, 10, 2, 3, 11, 4])
        #expect(line.isEmpty)
    }
}
