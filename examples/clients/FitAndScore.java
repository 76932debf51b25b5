import firth.ApiClient;
import firth.ApiException;
import firth.api.FirthApi;
import firth.model.FitRequest;
import firth.model.FitResponse;
import firth.model.Outcome;
import firth.model.ScoreRequest;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** Fit five repaid loans and score an applicant, with the generated Java client. */
public class FitAndScore {
  public static void main(String[] arguments) throws ApiException {
    ApiClient client = new ApiClient();
    client.updateBaseUri(System.getenv("FIRTH_URL"));
    client.setRequestInterceptor(
        request -> request.header("Authorization", "Bearer " + System.getenv("FIRTH_KEY")));
    FirthApi api = new FirthApi(client);

    FitRequest loans = new FitRequest()
        .data(Map.of("repaid", List.of(1, 1, 1, 1, 1)))
        .outcome(new Outcome().column("repaid"))
        .features(List.of());
    FitResponse fitted = api.fit(loans, "example-fit");
    ScoreRequest applicant =
        new ScoreRequest().model(fitted.getModel()).data(List.of(Map.of("id", 1)));
    double probability = api.score(applicant, "example-score").getProbabilities().get(0);
    System.out.printf(Locale.ROOT, "%.6f%n", probability);
  }
}
