//! Telling the user of a prime, a factor or a failure.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const KEEP_EVENTS: &str = r#"notify = ["sh", "-c", "cat >> told"]"#;

fn told(folder: &Folder, name: &str) -> Vec<Value> {
    folder.read(name).lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn the_command_of_a_jobs_folder_hears_of_each_prime_and_factor_and_of_nothing_else() {
    for commands in [&["run"][..], &["ll", "prp", "tf"]] {
        let folder = Folder::new();
        let work = "Test=11\nTest=127\nPRP=1,2,521,-1\nFactor=67,1,30\nFactor=61,1,20\n";
        folder.write("a/worktodo.txt", work);
        folder.write("a/minim.toml", KEEP_EVENTS);
        for command in commands {
            folder.minim(&format!("{command} a/worktodo.txt")).outcome();
        }
        let mut events = told(&folder, "a/told");
        events.sort_by_key(|event| event["exponent"].as_u64());
        let kinds: Value =
            events.iter().map(|event| fields(event, &["event", "exponent"])).collect();
        assert_eq!(kinds, json!([["factor", 67], ["prime", 127], ["prime", 521]]));
        assert_eq!(events[0]["result"]["factors"], json!(["193707721"]));
        assert_eq!(events[1]["result"]["status"], "P");
    }
}

#[test]
fn a_failure_that_ends_a_run_is_told_with_its_message_and_status() {
    for command in ["ll 127", "run"] {
        let folder = Folder::with_work("Test=127\n");
        folder.write("minim.toml", KEEP_EVENTS);
        fs::create_dir(folder.path("results.json.txt")).unwrap();
        let ran = folder.minim(command);
        let [event] = &told(&folder, "told")[..] else { panic!("{ran:?}") };
        assert_fields(event, json!({ "event": "failure", "exit_status": 3 }));
        ran.assert_said(&format!("error: {}", event["message"].as_str().unwrap()));
    }
}

#[test]
fn no_word_and_no_name_goes_through_a_shell() {
    let folder = Folder::new();
    folder.write("minim.toml", "user = '$(touch x)'\nnotify = ['tee', '$HOME; touch x']\n");
    assert_eq!(folder.ll("127").objects().len(), 1);
    assert_eq!(told(&folder, "$HOME; touch x")[0]["result"]["user"], "$(touch x)");
    assert!(!folder.path("x").exists());
}

#[test]
fn a_prime_is_told_before_its_result_waits_and_not_again_by_a_replay_or_a_rehearsal() {
    let folder = Folder::new();
    folder.write("minim.toml", KEEP_EVENTS);
    folder.write("results.json.txt.lck", "");
    let mut child = folder.start("127");
    wait_until(|| folder.read("told").ends_with('\n'));
    child.kill().unwrap();
    finish(child);
    fs::remove_file(folder.path("results.json.txt.lck")).unwrap();
    folder.ll("127").assert_said("*** PRIME FOUND: M127 is prime!");
    assert_eq!(folder.ll("127 --inject-fault flip@50").outcome()["status"], "prime");
    assert_eq!((told(&folder, "told").len(), folder.results().len()), (1, 1));
}

#[test]
fn a_command_that_fails_or_is_missing_costs_one_warning() {
    for program in ["false", "./missing"] {
        let folder = Folder::with_work("Test=107\nTest=127\n");
        folder.write("minim.toml", format!("notify = ['{program}']"));
        let ran = folder.ll("");
        assert_eq!(ran.tally(), (0, [2, 0, 0]));
        assert_eq!(ran.stderr.matches("warning: the notify command").count(), 1, "{ran:?}");
    }
}

#[test]
fn a_command_that_does_not_end_holds_up_no_job_and_outlives_the_run() {
    let folder = Folder::with_work("Test=127\nTest=11\n");
    let script = "while [ -e minim.toml ]; do sleep 0.1; done; cat > told";
    folder.write("minim.toml", format!("notify = ['sh', '-c', '{script}']"));
    let ran = folder.ll("");
    assert_eq!(ran.tally(), (0, [2, 0, 0]));
    ran.assert_said("is left running");
    fs::remove_file(folder.path("minim.toml")).unwrap();
    wait_until(|| folder.read("told").contains("M127 is prime!"));
}

#[test]
fn a_prime_is_announced_when_found_and_again_when_the_run_ends() {
    for command in ["ll", "run"] {
        let ran = Folder::with_work("Test=127\nTest=11\n").minim(command);
        let (found, end) = ran.stderr.split_once("2 finished").unwrap();
        for part in [found, end] {
            assert_eq!(part.matches("*** PRIME FOUND: M127").count(), 1, "{ran:?}");
        }
        assert_eq!(ran.stderr.matches("PRIME FOUND").count(), 2, "{ran:?}");
    }
}

#[test]
fn a_command_that_is_no_list_of_words_is_refused() {
    for value in ["'mail me'", "[]", "['']", "['mail', 3]"] {
        let folder = Folder::new();
        folder.write("minim.toml", format!("notify = {value}"));
        folder.ll("127").assert_refused(2, "a program and its arguments as a list");
    }
}

#[test]
fn a_stopped_run_still_tells_of_a_job_that_it_set_aside_and_why() {
    let folder = Folder::with_work("Test=9973\n");
    folder.write("minim.toml", "notify = ['sh', '-c', 'cat > told']");
    folder.write("checkpoints/ll-9973.lock/in the way", "");
    let mut child = folder.start_minim("run --wait");
    await_message(&mut child, "is set aside");
    folder.minim("stop").outcome();
    assert_eq!(finish(child).status, Some(0));
    let told: serde_json::Value = serde_json::from_str(&folder.read("told")).unwrap();
    assert!(
        told["event"] == "failure" && told["warnings"].to_string().contains("ll-9973.lock"),
        "{told}"
    );
}
