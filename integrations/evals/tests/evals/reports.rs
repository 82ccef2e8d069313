use typed_agent::Agent;
use typed_agent::model::Response;
use typed_agent::testing::ScriptedModel;
use typed_agent_evals::{Case, Eval, Report};

use crate::{numbers, report_of};

#[track_caller]
fn assert_near(got: f64, expected: f64) {
    assert!((got - expected).abs() < 1e-4, "{got} is not {expected}");
}

#[tokio::test]
async fn a_pass_rate_has_wilsons_interval_which_repeats_do_not_narrow() {
    for repeats in [1, 5] {
        let rate =
            report_of(&numbers(10).repeat(repeats), "test", |number| number < 8).await.pass_rate();
        assert_eq!(rate.value, 0.8);
        assert_near(rate.low, 0.4902);
        assert_near(rate.high, 0.9433);
    }
}

#[tokio::test]
async fn a_comparison_tells_a_difference_from_noise() {
    let eval = numbers(40);
    let baseline = report_of(&eval, "old", |number| number < 20).await;

    // Ten cases gained and one lost: twice (1 + 11) / 2^11.
    let better = report_of(&numbers(40).repeat(3), "new", |number| (1..30).contains(&number)).await;
    let comparison = baseline.compare(&better).unwrap();
    assert_near(comparison.p_value, 24.0 / 2048.0);
    assert_near(comparison.difference.value, 9.0 / 40.0);
    assert_near(comparison.difference.low, 0.0590);
    assert_eq!(comparison.changes.iter().filter(|change| change.is_better()).count(), 10);
    assert!(comparison.to_string().ends_with("new is better than old, by more than noise."));
    assert!(
        better
            .compare(&baseline)
            .unwrap()
            .to_string()
            .ends_with("old is worse than new, by more than noise.")
    );

    // Five of five going one way happens by chance once in sixteen.
    let lucky = report_of(&eval, "new", |number| number < 25).await;
    let comparison = baseline.compare(&lucky).unwrap();
    assert_near(comparison.p_value, 1.0 / 16.0);
    assert!(!comparison.is_significant());
    assert_eq!(baseline.compare(&baseline).unwrap().p_value, 1.0);
}

#[tokio::test]
async fn only_like_is_compared_with_like() {
    let baseline = report_of(&numbers(2), "old", |_| true).await;
    let edited = Eval::new([Case::new("0", 0, 0), Case::new("1", 5, 5)]).output_equals();
    let others = [
        (numbers(1), "case `1`"),
        (numbers(3), "case `2`"),
        (numbers(2).max_tokens(1), "check `tokens`"),
    ];
    for (eval, difference) in others.into_iter().chain([(edited, "`1` was changed")]) {
        let error = baseline.compare(&report_of(&eval, "new", |_| true).await).unwrap_err();
        assert!(error.to_string().contains(difference), "{error}");
    }
}

#[tokio::test]
#[should_panic = "expected 3, got"]
async fn the_gate_fails_with_the_failing_cases() {
    report_of(&numbers(4), "test", |number| number < 3).await.assert_pass_rate(0.76);
}

#[tokio::test]
async fn a_report_is_saved_whole_and_its_text_stays_text() {
    let hostile = "</dd><script>alert(1)</script>\u{1b}[2J";
    let model = ScriptedModel::new([Response::call(hostile, hostile), Response::text(hostile)]);
    let agent: Agent = Agent::builder().model(model).build().unwrap();
    let eval =
        Eval::new([Case::new(hostile, hostile, ())]).check(hostile, move |_| Err::<(), _>(hostile));
    let report = eval.run(hostile, |prompt| agent.run(*prompt)).await.unwrap();
    let comparison = report.compare(&report).unwrap();
    assert!(!format!("{report}{comparison}").contains('\u{1b}'));

    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join("new folder").join(name);
    report.save_json(path("report.json")).unwrap();
    assert_eq!(Report::load_json(path("report.json")).unwrap(), report);
    report.save_html(path("report.html")).unwrap();
    comparison.save_html(path("comparison.html")).unwrap();
    for page in ["report.html", "comparison.html"] {
        let page = std::fs::read_to_string(path(page)).unwrap();
        assert!(!page.contains("<script"));
        assert!(page.contains("<dt>Model</dt><dd>&lt;/dd&gt;&lt;script&gt;"));
    }
}
