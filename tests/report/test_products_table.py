"""The script that makes the README's table of products."""

import runpy
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from wipecheck.core.verdicts import Check, Doubt, Violation

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "docs/products_table.py"))
main, BEGIN, END = SCRIPT["main"], SCRIPT["BEGIN"], SCRIPT["END"]
LOG = ("prompt", "home/logs/{id}.log")


def saying(id, outcome):
    return Check(id, "It works.", [lambda _: [outcome]])


def test_a_row_names_the_text_its_files_and_the_other_failures(toy_run, capsys):
    left = [
        LOG,
        ("reply", LOG[1]),
        ("tool", "home/cache"),
        ("tool", "home/a.db", "free page 2", "recoverable"),
    ]
    checks = [saying(id, Violation("Wrong.")) for id in ("delete.busy", "delete.busy.command", "own.check")]
    leaky = toy_run(left, checks=checks, version="1.2", entrypoint=["/opt/toy"])
    main([leaky.directory, toy_run(standin=True, version="3").directory])
    assert capsys.readouterr().out.splitlines()[2:] == [
        "| toy 1.2 | `wipecheck` | fail | Prompts and replies in `logs/*.log`; tool output in "
        "`home/cache`; text recoverable from `home/a.db` (a warning) "
        "| A delete during a turn is no clean stop; `own.check` |",
        "| toy 3, a stand-in | `wipecheck` | pass | None | None |",
    ]


def test_it_rewrites_only_its_part_and_a_files_name_stays_text(toy_run, tmp_path):
    (page := tmp_path / "page.md").write_text(f"Before\n\n{BEGIN}\nOld\n{END}\n\nAfter\n")
    run = toy_run([("prompt", "home/a|b`<img src=x>")], version="<b>|").directory
    for _ in range(2):
        main(["--into", str(page), run])
    html = MarkdownIt().enable("table").render(text := page.read_text())
    assert (html.count("<td>"), "<img" in html, "<b>" in html, "Old" in text) == (5, False, False, False)
    assert "<code>home/a|b'&lt;img src=x&gt;</code>" in html
    assert (text.split()[0], text.split()[-1]) == ("Before", "After")


def test_it_refuses_a_run_that_is_no_verdict_on_the_product(toy_run, tmp_path):
    partial = toy_run([LOG])
    Path(partial.directory, "report.json").write_text(
        partial.model_copy(update={"partial": True}).model_dump_json()
    )
    for directory, words in (
        (partial.directory, "--only"),
        (toy_run([LOG], checks=[saying("delete.busy", Doubt("Not seen."))]).directory, "has an unknown"),
        (toy_run([LOG], known=partial.accepting_entries).directory, "--known"),
        (str(tmp_path), "no readable report.json"),
    ):
        with pytest.raises(SystemExit, match=words):
            main([directory])
