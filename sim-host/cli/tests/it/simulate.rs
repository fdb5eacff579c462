//! `info`, `run`, `eval` and `compile`, as a user calls them.

use std::fs;
use std::io::Read;
use std::process::Stdio;

use serde_json::Value;

use crate::desk::Desk;

#[test]
fn a_step_uses_the_last_row_of_controls_however_the_table_is_saved() {
    let tables = [
        "time,push\n0.1,2.5\n0.25,-5\n",
        "\u{feff}My log\r\n\r\nPush;Time;\r\n2,5;0,1;\r\n;;\r\n-5;0,25;\r\n",
        "time series\n# time\tpush\n0.1\t2.5\n# a note\n0.25\t-5",
        "\"time\", \"push\"\n\"0.1\",\"2.5\"\n0.25, -5\n",
    ];
    for table in tables {
        let rows = Desk::with(&[("c.csv", table)]).rows("run sled.xml --steps 4 --ctrl c.csv");
        let (times, speeds): (Vec<_>, Vec<_>) = rows.iter().map(|row| (row[1], row[3])).unzip();
        assert_eq!(times, [0.0, 0.1, 0.2, 0.3, 0.4]);
        assert_eq!(speeds, [0.0, 0.0, 0.25, 0.5, 0.0], "{table}");
    }
}

#[test]
fn environments_start_from_their_lines_and_threads_change_nothing() {
    let desk = Desk::with(&[("i.jsonl", "{\"qvel\": [2]}\n\n{\"qpos\": [1]}\n{}")]);
    let run = "run sled.xml --steps 5 --every 5 --init i.jsonl --key far --sensors";
    let output = desk.output(&format!("{run} --threads 1"));
    assert_eq!(output, desk.output(&format!("{run} --threads 2")));
    assert!(
        output.starts_with("env,time,\"qpos.=a,b\",\"qvel.=a,b\",sensor.sensor0\n0,0.0,7.0,2.0,2.0\n"),
        "{output}"
    );
    let ends: Vec<_> =
        desk.rows(run).iter().filter(|row| row[1] == 0.5).map(|row| (row[0], row[2].round())).collect();
    assert_eq!(ends, [(0.0, 8.0), (1.0, 1.0), (2.0, 7.0)]);
}

#[test]
fn the_examples_hold_still() {
    let desk = Desk::with(&[]);
    let last = |name| desk.rows(&format!("run {name} --steps 2000 --every 2000")).pop().unwrap();
    let quadruped = last("quadruped");
    assert!((0.3..0.33).contains(&quadruped[4]) && quadruped[5] > 0.999, "{quadruped:?}");
    assert!(last("arm")[2..].iter().chain(&last("cartpole")[2..]).all(|x| x.abs() < 0.01));
}

#[test]
fn a_compiled_image_runs_as_its_source_does_and_a_damaged_one_is_refused() {
    let desk = Desk::with(&[]);
    desk.output("compile quadruped --without ray,visual --out q.kin");
    assert_eq!(desk.output("run q.kin --steps 100"), desk.output("run quadruped --steps 100"));
    let path = desk.0.path().join("q.kin");
    let mut image = fs::read(&path).unwrap();
    let info: Value = serde_json::from_str(&desk.output("info q.kin --json")).unwrap();
    assert_eq!((&info["image_bytes"], &info["joints"][1]["qpos"]), (&image.len().into(), &7.into()));
    image[1000] ^= 1;
    fs::write(path, image).unwrap();
    desk.fails("info q.kin", 1, "q.kin: ");
}

#[test]
fn eval_answers_each_line() {
    let output = Desk::with(&[("stdin", "{\"ctrl\": [3]}\n{}\n")]).output("eval sled.xml --scalar f64");
    let answers: Vec<Value> = output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert!((answers[0]["qacc"][0].as_f64().unwrap() - 3.0).abs() < 1e-12 && answers[1]["qacc"][0] == 0.0);
}

#[test]
fn info_names_the_pairs_that_always_overlap() {
    let model = "<mujoco><worldbody><geom size='0.1'/><geom size='0.1' pos='1 0 0'/>
        <body name='rod'><joint/><geom type='capsule' size='0.01' fromto='0 0 0 1 0 0'/></body></worldbody></mujoco>";
    let info: Value =
        serde_json::from_str(&Desk::with(&[("m.xml", model)]).output("info m.xml --json")).unwrap();
    assert_eq!(
        info["always_overlapping"],
        serde_json::json!([{"geoms": [0, 2], "bodies": ["world", "rod"]}])
    );
}

#[test]
fn bad_input_names_its_place_and_leaves_the_output_as_it_was() {
    let desk = Desk::with(&[
        ("out.csv", "kept"),
        ("typo.csv", "time,psuh\n0,1"),
        ("word.csv", "time,push\n0,1\n1,high"),
        ("cell.csv", "time,push\n#DIV/0!,1\n1,1"),
        ("back.csv", "time,push\n1,1\n0,1"),
        ("huge.csv", "time,push\n0,3e38"),
        ("long.jsonl", "{}\n{\"qpos\": [1, 2]}"),
        ("typo.jsonl", "{\"qpso\": [1]}"),
        ("thin.xml", "<mujoco><worldbody>\n<geom name='g' size='0'/></worldbody></mujoco>"),
    ]);
    let cases = [
        ("sled.xml --ctrl typo.csv", "typo.csv:1: the column \"psuh\" names no actuator"),
        ("sled.xml --ctrl word.csv", "word.csv:3: \"high\" in the column \"push\" is not a number"),
        ("sled.xml --ctrl cell.csv", "cell.csv:2: \"#DIV/0!\" in the column"),
        ("sled.xml --ctrl back.csv", "back.csv:3: the time 0 comes after 1"),
        ("sled.xml --ctrl huge.csv", "environment 0 failed"),
        ("sled.xml --init long.jsonl", "long.jsonl:2: qpos has 2 numbers, but the model takes 1"),
        ("sled.xml --init typo.jsonl", "\"qpso\" is none of"),
        ("sled.xml --key near", "no keyframe named \"near\""),
        ("thin.xml", "thin.xml:2: geom \"g\": its size must be positive"),
        ("dog", "the built-in examples are quadruped"),
    ];
    for (arguments, cause) in cases {
        desk.fails(&format!("run {arguments} --steps 100 --out out.csv"), 1, cause);
    }
    desk.fails("run sled.xml --steps 1 --every 0", 2, "--every");
    assert_eq!(fs::read_to_string(desk.0.path().join("out.csv")).unwrap(), "kept");
    assert_eq!(fs::read_dir(&desk.0).unwrap().count(), 11, "a draft was left behind");
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let desk = Desk::with(&[]);
    let mut command = desk.command("run sled.xml --steps 1000000000000");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 100]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
