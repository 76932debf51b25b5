export const EXAMPLE = {
  outcome: "status",
  event: "default",
  features: ["grade", "purpose", "income", "utilization"],
};

/** Invented loans, the same each time. Some have no income, and no wedding loan defaults. */
export function exampleFile() {
  let seed = 11;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  const lines = ["loan_id,grade,purpose,income,utilization,status"];
  for (let number = 1; number <= 500; number++) {
    const grade = Math.floor(4 * random() ** 1.4);
    const purpose = ["debt", "car", "home", "wedding"][Math.floor(3.3 * random() ** 1.3)];
    const wealth = random() + random() - 1;
    const income = random() < 0.05 ? "" : 100 * Math.round(480 * Math.exp(wealth));
    const utilization = random();
    const logOdds = -3.2 + 0.6 * grade - wealth + 1.6 * utilization;
    const defaults = purpose !== "wedding" && random() < 1 / (1 + Math.exp(-logOdds));
    const status = defaults ? "default" : "repaid";
    lines.push([`L${number}`, "ABCD"[grade], purpose, income, utilization.toFixed(2), status].join());
  }
  return new File([lines.join("\n") + "\n"], "example-loans.csv", { type: "text/csv" });
}
