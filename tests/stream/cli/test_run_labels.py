"""What `run`, `export` and `report` make of unanswered, tied, undecided and contested items."""

import csv
import json
from pathlib import Path

import pytest

from bench import hard_crowds
from bench.streams import write_table
from tests.stream.cli.test_run import labels, run
from tests.stream.command import crowdfuse, csv_rows

VOTE = 'model = "vote"\n'
MARKED = {"none": "--", "tied": "fd", "overtaken": "ffddd", "sure": "dd"}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(answers):
    """A letter per response: f for fox, d for dog, and - for an abstention."""
    names = {"f": "fox", "d": "dog", "-": ""}
    rows = [f"{item},w{n},{names[c]}\n" for item in answers for n, c in enumerate(answers[item])]
    return "item,worker,label\n" + "".join(rows)


def truth(**classes):
    return "item,label\n" + "".join(f"{item},{name}\n" for item, name in classes.items())


def evaluation():
    return json.loads(Path("out/summary.json").read_text())["questions"][0]["evaluation"]


def report():
    crowdfuse("report", "out")
    return Path("out/report.html").read_text("utf-8")


def test_run_and_export_mark_each_item_in_labels_csv():
    run(table(MARKED), "--state", "state", config=VOTE + "retire_at = 0.8")
    assert Path("out/labels.csv").read_text().splitlines() == [
        "question,item,label,confidence,responses,status,tie,contested,p_dog,p_fox",
        "default,none,,,0,open,false,false,0.50000000,0.50000000",
        "default,tied,dog,0.50000000,2,open,true,false,0.50000000,0.50000000",
        "default,overtaken,fox,0.41666667,5,retired,false,true,0.58333333,0.41666667",
        "default,sure,dog,0.83333333,2,retired,false,false,0.83333333,0.16666667",
    ]
    crowdfuse("export", "--state", "state", "--out", "exported")
    assert csv_rows(Path("exported/labels.csv")) == csv_rows(Path("out/labels.csv"))


def test_the_report_shows_the_marks_and_counts_no_label_under_no_class():
    run(table(MARKED), config=VOTE + "retire_at = 0.8")
    page = report()
    assert 'tied<span class="badge tie">' in page
    assert 'overtaken<span class="badge contested">' in page
    assert "1 item with no label" in page
    assert '<span class="number">67%</span>' in page  # dog: two of the three labels


def test_the_report_reads_a_table_without_the_marks():
    run(table({"tied": "fd", "sure": "dd"}), config=VOTE)
    rows = csv_rows(Path("out/labels.csv"))
    with Path("out/labels.csv").open("w", newline="") as file:
        kept = [name for name in rows[0] if name not in ("tie", "contested")]
        csv.writer(file).writerows([kept, *([row[name] for name in kept] for row in rows)])
    assert '<span class="line wrap">tied</span>' in report()


def test_the_accuracy_is_that_of_the_labels_written():
    answers = MARKED | {"capped": "dfdfff"}
    known = truth(none="dog", tied="fox", overtaken="dog", sure="dog", capped="fox")
    said = run(table(answers), config=VOTE + "retire_at = 0.8\nmax_responses = 3", truth=known)
    assert (labels()["capped"]["label"], labels()["capped"]["status"]) == ("fox", "undecided")
    assert "scored on 4 items, leaving out 1 unanswered" in said
    assert evaluation()["model"]["accuracy"] == (0.5 + 0 + 1 + 1) / 4


def test_labels_from_an_earlier_run_are_scored_too():
    run(table({"a": "ff", "b": "dd"}), "--state", "state")
    run(table({"c": "dd"}), "--state", "state", truth=truth(a="fox", b="fox", c="dog"))
    scored = evaluation()
    assert (scored["items"], scored["unanswered"]) == (3, 0)
    assert scored["model"]["accuracy"] == scored["vote"]["accuracy"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("retire_at", "warned"),
    [("0.9", "2 unanimous items"), ("{fox = 0.9}", "1 unanimous item"), ("0.85", None)],
)
def test_unanimous_items_that_end_undecided_draw_a_warning(retire_at, warned):
    config = f"{VOTE}retire_at = {retire_at}\nmax_responses = 3"
    said = run(table({"a": "fff", "b": "ddd", "split": "fdf", "open": "f"}), config=config)
    assert (f"{warned} ended undecided" in said) if warned else ("undecided, so" not in said)


def test_run_warns_of_a_bloc_and_writes_each_workers_overall_and_gold_accuracy():
    data = hard_crowds.with_bloc(0, members=6, accuracy=0.7, loyalty=0.85, others=[0.82] * 3)
    gold = data.random_gold(40, 0)
    write_table(Path("in.csv"), ("item", "worker", "label"), data.rows)
    write_table(Path("gold.csv"), ("item", "label"), gold.items())
    said = crowdfuse("run", "in.csv", "--gold", "gold.csv", "--out", "out").said
    assert "share their errors, so together they count for less: member0, member1" in said
    rights = [label == gold[item] for item, who, label in data.rows if who == "w0" and item in gold]
    [row] = [each for each in csv_rows(Path("out/workers.csv")) if each["worker"] == "w0"]
    assert (row["gold_responses"], float(row["gold_accuracy"])) == ("40", sum(rights) / 40)
    assert float(row["accuracy_overall"]) == pytest.approx(0.82, abs=0.05)
