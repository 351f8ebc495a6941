import TocsinHTTP
import TocsinMonitoring

extension HTTPLimits {
    /// - Parameter fileLimit: Clients never get every descriptor, since the database, peers and pushes need some too.
    package init(fileLimit: Int) {
        self.init()
        maxConnections = min(maxConnections, fileLimit - min(fileLimit / 4, 4096))
        // Metrics come in large batches, and a ping is not to be lost for the length of the log that it brings.
        bodyBytesForPath = {
            $0.first == "ping" || InfluxRoutes.writePaths.contains($0) ? MetricLimits.batchBytes : nil
        }
    }
}
