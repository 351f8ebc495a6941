import { linkSegments } from "../ui/controls.js";

/** @param {"reports" | "audit"} current */
export function reviewTabs(current) {
  return linkSegments("Review", [["#/reports", "Report"], ["#/audit", "Audit log"]], `#/${current}`);
}
