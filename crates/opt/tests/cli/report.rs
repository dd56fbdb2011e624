//! `--report`, as a file and in a browser.

use std::fmt::Write;
use std::process::Command;

use serde_json::Value;

use crate::explain::LOOPS;
use crate::{Folder, assert_has, assert_lacks};

/// Text that would do harm if a page read it as markup.
const MARKUP: &str = "</script><!--<img src=x onerror=document.title='ran'>&amp;";

fn loops_with_markup() -> String {
    LOOPS.replace("@calls", &format!("@\"{MARKUP}\""))
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let rest = text
        .split_once(start)
        .unwrap_or_else(|| panic!("there is no {start}"))
        .1;
    rest.split_once(end).unwrap().0
}

#[test]
fn the_page_holds_the_input_as_data() {
    let folder = Folder::new(&loops_with_markup());
    folder.succeed("--loop-invariant-code-motion --cse --report=page.html");
    let page = folder.read("page.html");
    assert_lacks(&page, "<img");
    assert_lacks(&page, "://");
    let data: Value = serde_json::from_str(between(&page, "id=\"data\">", "</script>")).unwrap();
    assert_eq!(data["loops"][0]["function"], MARKUP);
    assert_eq!(data["stages"][2]["name"], "cse");
    assert_eq!(data["stages"][0]["ops"], 20);
}

#[test]
fn a_failing_run_harms_no_file() {
    let folder = Folder::new(LOOPS);
    folder.write("page.html", "old page");
    folder.write("out.mlir", "old output");
    folder.fail("--cse --run=absent --report=page.html");
    assert_has(
        &folder.fail("--report=absent/page.html -o out.mlir"),
        "cannot write",
    );
    assert_has(&folder.fail("--report=in.mlir"), "already reads or writes");
    assert_has(
        &folder.fail("--report=out.mlir -o out.mlir"),
        "already reads or writes",
    );
    assert_eq!(folder.read("page.html"), "old page");
    assert_eq!(folder.read("out.mlir"), "old output");
    assert_eq!(folder.read("in.mlir"), LOOPS);
}

/// Opens the report on `input` in Chromium, and returns what the function body `script` returns there.
fn browse(input: &str, script: &str) -> Value {
    let folder = Folder::new(input);
    folder.succeed("--optimize-loops --report=page.html");
    let probe = format!(
        "<script>
          const all = (selector) => [...document.querySelectorAll(selector)];
          const textsOf = (selector) => all(selector).map((node) => node.textContent);
          const click = (selector, text) => all(selector).find((node) => node.textContent.includes(text)).click();
          const answer = JSON.stringify((() => {{ {script} }})()).replace(/[<>&]/g, (sign) => '\\\\u00' + sign.charCodeAt().toString(16));
          document.body.replaceChildren(Object.assign(document.createElement('output'), {{textContent: answer}}));
        </script></body>"
    );
    folder.write(
        "page.html",
        &folder.read("page.html").replace("</body>", &probe),
    );
    let run = Command::new("chromium")
        // The sandbox cannot start in a container, and the page is the test's own.
        .args([
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--window-size=1400,900",
        ])
        .args([
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ])
        .arg(format!(
            "--user-data-dir={}/profile",
            folder.0.path().display()
        ))
        .arg("--dump-dom")
        .arg(format!("file://{}/page.html", folder.0.path().display()))
        .output()
        .unwrap();
    serde_json::from_str(between(
        &String::from_utf8_lossy(&run.stdout),
        "<output>",
        "</output>",
    ))
    .unwrap()
}

#[test]
#[ignore = "needs chromium"]
fn a_click_follows_an_op_and_text_stays_text() {
    let seen = browse(
        &loops_with_markup(),
        "click('#passes button', 'loop-invariant-code-motion');
        const added = textsOf('#after .changed');
        const ir = textsOf('#after .row');
        click('#after .row', '%factor = ');
        const trail = textsOf('#trail button');
        click('#trail button', 'loop-versioning');
        return {added, ir, trail, title: textsOf('#title')[0], followed: textsOf('#after .followed'),
                loops: textsOf('#loops summary'), images: all('img').length, tab: document.title};",
    );
    assert_has(&seen["added"].to_string(), "%square = arith.muli");
    assert_has(seen["ir"][1].as_str().unwrap(), MARKUP);
    assert_has(seen["loops"][0].as_str().unwrap(), MARKUP);
    assert_eq!(seen["images"], 0);
    assert_eq!(seen["tab"], "in.mlir · hir-opt");
    assert_has(
        &seen["trail"].to_string(),
        "another op may touch the same memory",
    );
    assert_eq!(seen["title"], "loop-versioning");
    assert_eq!(seen["followed"].as_array().unwrap().len(), 2);
}

#[test]
#[ignore = "needs chromium"]
fn a_large_page_draws_only_what_is_in_view() {
    let mut input = String::from("func.func private @log()\n");
    let functions = LOOPS.replace("func.func private @log()", "");
    for copy in 0..1200 {
        let renamed = functions.replace("@calls", &format!("@calls{copy}"));
        _ = write!(
            input,
            "{}",
            renamed.replace("@scale", &format!("@scale{copy}"))
        );
    }
    let seen = browse(
        &input,
        "const search = document.getElementById('search');
        const milliseconds = performance.now();
        search.value = '@scale1199';
        search.dispatchEvent(new KeyboardEvent('keydown', {key: 'Enter'}));
        return {milliseconds, ops: stages[0].ops, rows: textsOf('#after .row')};",
    );
    println!("{} ops opened in {} ms", seen["ops"], seen["milliseconds"]);
    assert!(seen["ops"].as_u64() >= Some(20_000));
    assert!(seen["rows"].as_array().unwrap().len() < 100);
    assert_has(&seen["rows"].to_string(), "@scale1199");
}
