import math
from datetime import datetime

import numpy as np
import pytest

from crowdfuse import Aggregator, InputError, SettingsError
from crowdfuse.simulation import Crowd, simulate
from tests.state.crowds import scored, swept


@pytest.fixture
def agg():
    return Aggregator(classes=["fox", "dog"])


def test_update_returns_the_items_label(agg):
    post = agg.update("img", "ann", " FOX ")
    assert (post.label, post.responses, post.status, post.tie) == ("fox", 1, "open", False)
    assert list(post.probabilities) == ["fox", "dog"]
    assert post == agg.posterior("img")


def test_update_many_equals_one_by_one():
    crowd = simulate(Crowd(items=200))
    batched, single = Aggregator(["no", "yes"]), Aggregator(["no", "yes"])
    batched.update_many(*crowd[:3])
    for row in zip(*crowd[:3], strict=True):
        single.update(*row)
    assert batched.posteriors() == single.posteriors()
    assert batched.workers() == single.workers()


def test_a_bad_label_stops_the_whole_batch_and_names_the_choices(agg):
    with pytest.raises(InputError, match=r"'cat' is not a declared .* 'fox', 'dog'"):
        agg.update_many(["a", "b"], ["w", "w"], ["fox", "cat"])
    assert agg.posteriors() == []


def test_ids_are_text():
    agg = Aggregator([0, False, "NA"])
    for item, worker, label in [(1, "a", 0), ("1", "b", "0"), (np.int64(1), "c", 0.0)]:
        agg.update(item, worker, label)
    assert (agg.posterior(1).label, agg.posterior(1).responses) == ("0", 3)
    assert agg.update("01", "a", False).label == "false"
    assert agg.update("02", "a", "NA").responses == 1


def test_values_that_differ_only_by_case_must_be_exact():
    agg = Aggregator(["US", "us"])
    assert agg.update("i", "w", "us").label == "us"
    with pytest.raises(InputError, match="more than one"):
        agg.update("j", "w", "Us")


@pytest.mark.parametrize("blank", [None, "", "  ", math.nan, np.float32("nan")])
def test_a_blank_label_is_an_abstention_and_leaves_room_to_answer(agg, blank):
    post = agg.update("img", "ann", blank)
    assert (post.responses, post.abstentions, post.tie, post.label) == (0, 1, False, None)
    assert agg.update("img", "ann", "dog").responses == 1


def test_anonymous_responses_are_never_merged(agg):
    assert [agg.update("img", None, "dog").responses for _ in range(3)] == [1, 2, 3]
    agg.sweep()
    assert agg.posterior("img").probabilities["dog"] > 0.8
    assert agg.workers() == []


@pytest.mark.parametrize(
    ("repeats", "label", "count"), [("first", "fox", 1), ("last", "dog", 1), ("all", "dog", 3)]
)
def test_repeats_follow_the_setting(repeats, label, count):
    agg = Aggregator(["fox", "dog"], repeats=repeats)
    agg.update_many(["img"] * 3, ["ann"] * 3, ["fox", "dog", "dog"])
    assert (agg.posterior("img").label, agg.posterior("img").responses) == (label, count)


def test_a_repeated_id_is_dropped_unless_it_replaces(agg):
    agg.update("img", "ann", "fox", id=7)
    assert agg.update("img", "bob", "dog", id="7").responses == 1
    post = agg.update("img", "ann", "dog", id=7, replace=True)
    assert (post.label, post.responses) == ("dog", 1)
    agg.retract(id=7)
    assert agg.posterior("img").responses == 0


def test_a_retracted_worker_is_barred_until_reinstated_and_then_starts_afresh(agg):
    agg.update_many(range(30), ["vandal"] * 30, ["dog"] * 30)
    agg.retract(worker="vandal")
    agg.sweep()
    assert {post.responses for post in agg.posteriors()} == {0}
    assert agg.update("img", "vandal", "dog").responses == 0
    agg.reinstate("vandal")
    agg.sweep()
    assert agg.worker("vandal").confusion["fox"]["dog"] == pytest.approx(0.3)
    assert agg.update("img", "vandal", "dog").responses == 1


@pytest.mark.parametrize("gold_first", [True, False])
def test_gold_fixes_the_label_and_exposes_a_reversed_worker(agg, gold_first):
    def give_gold():
        for item in range(40):
            agg.set_gold(item, ["fox", "dog"][item % 2])

    def answer():
        agg.update_many(range(40), ["liar"] * 40, ["dog", "fox"] * 20)

    for step in (give_gold, answer) if gold_first else (answer, give_gold):
        step()
    agg.sweep()
    assert (agg.posterior(0).status, agg.posterior(0).probabilities["fox"]) == ("gold", 1)
    assert agg.update("new", "liar", "dog").label == "fox"


def test_scores_reach_classes_through_a_map_or_a_prior():
    prior = {"no": {-1: 6, 1: 2, 3: 1}, "yes": {-1: 1, 1: 3, 3: 5}}
    for meaning in ({"value_map": {-1: "no", 1: "yes", 3: "yes"}}, {"prior": prior}):
        agg = Aggregator(["no", "yes"], **meaning)
        assert [agg.update(score, "w", score).label for score in (-1, 3)] == ["no", "yes"]
        assert list(agg.worker("w").confusion["no"]) == ["-1", "1", "3"]


def test_a_workers_own_prior_outweighs_a_stranger():
    sharp = {"fox": {"fox": 99, "dog": 1}, "dog": {"fox": 1, "dog": 99}}
    agg = Aggregator(["fox", "dog"], worker_priors={"expert": sharp})
    agg.update_many(["img"] * 3, ["ann", "bob", "expert"], ["fox", "fox", "dog"])
    assert agg.posterior("img").label == "dog"


def test_responses_without_items_share_their_time_bucket():
    agg = Aggregator(["off", "on"], item_every="30s")
    agg.update(None, "a", "on", time=datetime(2026, 3, 1, 12, 0, 31))
    post = agg.update(None, "b", "on", time=datetime(2026, 3, 1, 12, 0, 59))
    assert (post.item, post.responses) == ("2026-03-01T12:00:30Z", 2)


def test_a_short_window_is_nearly_as_accurate_as_the_whole_history():
    crowd = simulate(Crowd(items=3000, accuracy=(0.5, 0.95)))
    whole = scored(swept(crowd), crowd.truth).accuracy
    assert scored(swept(crowd, window=1000), crowd.truth).accuracy > whole - 0.01


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"classes": []}, "no classes"),
        ({"classes": "fox"}, "classes"),
        ({"classes": ["a", "a"]}, "repeated"),
        ({"classes": range(300)}, "limit of 256"),
        ({"model": "best"}, "adaptive"),
        ({"windwo": 5}, "unknown setting 'windwo'"),
        ({"values": ["x", "y"]}, "value_map"),
        ({"retire_at": {"cat": 0.9}}, "'cat'"),
        ({"retire_at": 95}, "retire_at"),
        ({"deadline": "soon"}, '"30s"'),
        ({"prior": {"fox": {"fox": 1}}}, "a row for each"),
    ],
)
def test_bad_settings_name_their_cause(settings, cause):
    with pytest.raises(SettingsError, match=cause):
        Aggregator(**{"classes": ["fox", "dog"], **settings})


def test_classes_cannot_change(agg):
    with pytest.raises(SettingsError, match="start a new question"):
        agg.configure(classes=["fox", "cat"])
