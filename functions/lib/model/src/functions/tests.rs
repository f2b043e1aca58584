use serde_json::{Value, json};

use super::Function;

fn call(name: &str, argument: &Value) -> Result<Value, String> {
    Function::named(&format!("Fn::{name}")).unwrap().call(argument)
}

#[test]
fn each_function_gives_what_ros_documents() {
    let letters = json!(["a", "b", "c", "d"]);
    let nodes = json!([{"Id": "i-1", "Up": true}, {"Id": "i-2", "Up": false}]);
    let cases = json!([
        ["Add", [1, "2.5"], 3.5],
        ["Add", [[1], [2]], [1, 2]],
        ["Add", [{"a": 1}, {"a": 2, "b": 3}], {"a": 2, "b": 3}],
        ["Any", [0, "", "x"], true],
        ["Avg", [1, [1, 2, 6]], 3],
        ["Base64Decode", "w6k=", "é"],
        ["Base64Encode", "é", "w6k="],
        ["Calculate", ["(2+3)/2*3-1", 1], 6.5],
        ["Calculate", ["{0} // {1} + 2 ** 3 ** 0 - -1", 0, [7, "2"]], 6],
        ["Calculate", ["-7 % 3", 0], 2],
        ["Calculate", ["1/3", 2], 0.33],
        ["Contains", [letters, "c"], true],
        ["EachMemberIn", [["a", "z"], letters], false],
        ["Equals", [1, "1"], false],
        ["Equals", [1, 1.0], true],
        ["GetJsonValue", ["k", "{\"k\": [1]}"], [1]],
        ["Index", ["c", letters], 2],
        ["Join", ["-", ["a", 1, null]], "a-1-"],
        ["Jq", ["First", ".[0].Id", nodes], "i-1"],
        ["Jq", ["All", ".[] | select(.Up | not) | {Id}", nodes.to_string()], [{"Id": "i-2"}]],
        ["Jq", ["First", "map(.Id) | join(\"/\") | split(\"/\") | length | tostring", nodes], "2"],
        ["Jq", ["First", ".[] | empty", nodes], null],
        ["Length", "né", 2],
        ["ListMerge", [["a"], null, ["b"]], ["a", "b"]],
        ["Max", [1, "3", 2], 3],
        ["MergeMap", [{"a": {"x": 1}}, {"a": {"y": 2}}], {"a": {"x": 1, "y": 2}}],
        ["MergeMapToList", [{"a": [1, 2]}, {"b": [3]}], [{"a": 1, "b": 3}, {"a": 2, "b": 3}]],
        ["Min", [1, "-3"], -3],
        ["Replace", [{"$a": "$b", "$b": "2", "$ab": "3"}, "$a $b $ab"], "$b 2 3"],
        ["Select", ["1", letters], "b"],
        ["Select", [-1, letters], "d"],
        ["Select", [9, letters], ""],
        ["Select", [9, letters, "z"], "z"],
        ["Select", ["1:3", letters], ["b", "c"]],
        ["Select", ["::-2", letters], ["d", "b"]],
        ["Select", ["k", {"k": 1}], 1],
        ["SelectMapList", ["Id", nodes], ["i-1", "i-2"]],
        ["Split", [",", "a, b"], ["a", " b"]],
        ["Str", 12, "12"],
        ["TransformNamespace", ["Condition", "", "IsOn"], "IsOn"],
    ]);
    for case in cases.as_array().unwrap() {
        assert_eq!(call(case[0].as_str().unwrap(), &case[1]).as_ref(), Ok(&case[2]), "{case}");
    }
}

#[test]
fn scripts_give_what_jq_does() {
    let nodes = json!([{"Id": "i-1", "Up": true}, {"Id": "i-2", "Up": false}]);
    let cases = json!([
        ["Jq", ["All", ".[] | select(.Id == \"i-2\" or .Up) | \"\\(.Id)!\"", nodes], ["i-1!", "i-2!"]],
        ["Jq", ["First", "{n: length, last: .[-1].Id, rest: .[1:] | map(.Up)}", nodes], {"n": 2, "last": "i-2", "rest": [false]}],
        ["Jq", ["First", ".[0] | with_entries(select(.key | startswith(\"I\")))", nodes], {"Id": "i-1"}],
        ["Jq", ["First", "sort_by(.Up) | first | .Name // .Id", nodes], "i-2"],
        ["Jq", ["All", ".[1] as $n | .[] | if . > $n then . * 2 else -1 end", [1, 2, 3]], [-1, -1, 6]],
        ["Jq", ["All", "unique - [1], add, contains([2]), .[].a?", [2, 1, 2]], [[2], 5, true]],
    ]);
    for case in cases.as_array().unwrap() {
        assert_eq!(call(case[0].as_str().unwrap(), &case[1]).as_ref(), Ok(&case[2]), "{case}");
    }
}

#[test]
fn what_has_no_result_or_no_end_is_refused() {
    let long = "x".repeat(2000);
    let product = format!("{} | empty", [".[]"; 20].join(" - "));
    let doubling = ["(. + .)"; 40].join(" | ");
    let near_miss = format!("{}y", "x".repeat(50_000));
    let cases = json!([
        ["Jq", ["All", product, vec![1; 10]], "limit on one call's work"],
        ["Jq", ["All", format!("({product})?"), vec![1; 10]], "limit on one call's work"],
        ["Jq", ["First", doubling, [1]], "limit on one call's work"],
        ["Replace", [{near_miss: ""}, "x".repeat(100_000)], "limit on one call's work"],
        ["Select", [0, format!("[{}{{}}]", "{},".repeat(50_000))], "limit on one call's work"],
        ["Str", ["\"".repeat(600_000)], "limit of 1 MiB"],
        ["Calculate", ["1/0", 0], "divides by zero"],
        ["Calculate", ["1 +", 0], "needs a formula"],
        ["Join", [long, vec![""; 2000]], "limit of 1 MiB"],
        ["Jq", ["All", "repeat(.)", 1], "lacks a filter"],
        ["Jq", ["All", "env", 1], "lacks a filter"],
        ["Jq", ["All", "def f: f; f", 1], "no loops"],
        ["Jq", ["First", "{\"$ref\": [\"a\", \"id\"]}", 1], "not JSON"],
        ["Replace", [{"x": long}, long], "limit of 1 MiB"],
        ["Select", ["x", [1]], "needs an index"],
    ]);
    for case in cases.as_array().unwrap() {
        let error = call(case[0].as_str().unwrap(), &case[1]).unwrap_err();
        assert!(error.contains(case[2].as_str().unwrap()), "{error}");
    }
}
