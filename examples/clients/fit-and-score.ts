// Fit five repaid loans and score an applicant, with the generated TypeScript client.
import { Configuration, FirthApi } from "./firth";

async function main(): Promise<void> {
  const api = new FirthApi(
    new Configuration({ basePath: process.env.FIRTH_URL, accessToken: process.env.FIRTH_KEY }),
  );
  const { model } = await api.fit({
    fitRequest: { data: { repaid: [1, 1, 1, 1, 1] }, outcome: { column: "repaid" }, features: [] },
  });
  const { probabilities } = await api.score({ scoreRequest: { model, data: [{ id: 1 }] } });
  console.log(probabilities[0]?.toFixed(6));
}

main();
