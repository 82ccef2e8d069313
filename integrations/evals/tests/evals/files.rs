use serde::Deserialize;
use serde::de::DeserializeOwned;
use typed_agent_evals::Case;

#[derive(Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Team {
    Billing,
    Tech,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Ticket {
    team: Team,
    code: String,
    urgent: bool,
    amount: Option<f64>,
    tags: Vec<String>,
}

fn read<E: DeserializeOwned>(
    name: &str,
    bytes: impl AsRef<[u8]>,
) -> Result<Vec<Case<String, E>>, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, bytes).unwrap();
    Case::read(path).map_err(|error| error.to_string())
}

#[test]
fn a_struct_is_read_from_columns_from_a_cell_and_from_json_lines() {
    let ticket = Ticket {
        team: Team::Tech,
        code: "007".into(),
        urgent: true,
        amount: None,
        tags: vec!["a".into()],
    };
    let cases = vec![Case::new("case 1", "It broke".to_owned(), ticket)];
    let json = r#"{"team": "tech", "code": "007", "urgent": true, "tags": ["a"]}"#;

    let columns = "Input,Expected.Team,expected.code,expected.urgent,expected.amount,expected.tags,notes\n\
        It broke,Tech,007,TRUE,,\"[\"\"a\"\"]\",from Ada";
    assert_eq!(read("a.csv", columns).unwrap(), cases);
    assert_eq!(
        read("a.csv", format!("input,expected\nIt broke,\"{}\"", json.replace('"', "\"\"")))
            .unwrap(),
        cases
    );
    assert_eq!(
        read("a.jsonl", format!("\u{feff}{{\"input\": \"It broke\", \"expected\": {json}}}\r\n\n"))
            .unwrap(),
        cases
    );
}

#[test]
fn tables_are_read_as_spreadsheets_save_them() {
    let cases = vec![
        Case::new("a", "Café, s'il\nvous plaît".to_owned(), 1),
        Case::new("b", "5\" nail".to_owned(), 2),
    ];
    let plain = "name,input,expected\na,\"Café, s'il\nvous plaît\",1\nb,5\" nail,2\n";
    let with =
        |delimiter: &str| plain.replace(',', delimiter).replace(&format!("é{delimiter}"), "é,");
    let utf16 =
        format!("\u{feff}{}", with("\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let variants = [
        plain.into(),
        plain.replace('\n', "\r\n").into_bytes(),
        format!("sep=;\n{}", with(";")).into_bytes(),
        format!("\u{feff}Our cases,,\n,,\n{plain},,\n\n").into_bytes(),
        utf16,
    ];
    for variant in variants {
        assert_eq!(read("a.CSV", variant).unwrap(), cases);
    }
}

#[test]
fn a_case_needs_no_expectation_if_its_type_is_unit() {
    assert_eq!(
        read("a.csv", "input\nHello").unwrap(),
        [Case::new("case 1", "Hello".to_owned(), ())]
    );
}

#[test]
fn a_bad_row_is_named() {
    let mistakes = [
        (
            "a.csv",
            "input,expected\n\"two\nlines\",1\n\nb,\"1,200\"",
            "row 4: `expected`: \"1,200\" is not a whole",
        ),
        ("a.csv", "input,expected\nHello, there,1", "row 2: it has 3 cells under 2 titles"),
        ("a.csv", "expected,input\n1,a\n2,\"b\n3,c\n", "row 3: a quote opens here"),
        ("a.csv", "input,expected\n,1", "row 2: its `input` is empty"),
        ("a.csv", "input,expectd\na,1", "row 2: it has no `expected`"),
        ("a.csv", "input,expected,Expected\na,1,2", "row 1: two columns"),
        ("a.csv", "name,input,expected\nx,a,1\nx,b,2", "row 3: row 2 is also named `x`"),
        ("a.csv", "question,answer\na,1", "one must be `input`"),
        ("a.csv", "input,expected\n", "it has no cases"),
        (
            "a.jsonl",
            "{\"input\": \"a\", \"expected\": 1}\n\n{\"input\": \"b\"",
            "row 3: each line must be one JSON",
        ),
        (
            "a.jsonl",
            "{\"input\": \"a\", \"expected\": \"many\"}",
            "row 1: `expected`: invalid type",
        ),
        ("a.xlsx", "PK", "cases are read from .jsonl"),
    ];
    for (name, text, message) in mistakes {
        let error = read::<u32>(name, text).unwrap_err();
        assert!(error.contains(name) && error.contains(message), "{error}");
    }
    assert!(
        read::<u32>("a.csv", b"input,expected\ncaf\xe9,1")
            .unwrap_err()
            .contains("line 2 is not UTF-8")
    );
    assert!(
        read::<Ticket>("a.csv", "input,expected.amout\na,1")
            .unwrap_err()
            .contains("unknown field `amout`")
    );
    assert!(
        read::<Ticket>("a.csv", "input,expected.team\na,sales")
            .unwrap_err()
            .contains("`expected.team`")
    );
}
