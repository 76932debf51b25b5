"""A cell is read as the service reads it, however the database stores it."""

import math

import numpy as np
import pytest

from tests.calls import call, fit, loans, take, with_cells
from tests.export.sql.compare import assert_agrees, fit_levels, probabilities

DATA = loans()


def test_names_and_levels_stay_text(database):
    levels = ["O'Neil", 'say "no"', "back\\slash\\", "'); DROP TABLE x; --", "50%_", "a\nb"]
    levels += ["{cell}", "?", "${x}", "$${env:HOME}"]
    for name in ("a \"b\" 'c' `d`", "select", "two\nlines", "_firth_key", "x.y", "{text}"):
        data = {name: levels * 40, "y": DATA["y"]}
        model = fit(data, [name], inference="wald")["model"]
        assert_agrees(database, model, take(data, range(len(levels))))


def test_levels_match_whatever_their_case_and_padding(database):
    alphabet = "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
    levels = ["Évry", "Straße", "İzmir", "ΟΔΟΣ", alphabet, "New York", "\u13a0", "\u10d0"]
    spellings = [f(level) for level in levels for f in (str, str.upper, "\t{}\u00a0 ".format)]
    others = ["évry", "STRAẞE", "izmir", "οδος", "\uab70", "E\u0301VRY"]
    unseen = ["Evry", "New  York", "", " ", None]
    assert_agrees(database, fit_levels(levels), {"g": spellings + others + unseen}, refused=5)
    assert_agrees(database, fit_levels(levels, unseen="Évry"), {"g": unseen}, refused=3)


def test_levels_that_differ_only_in_an_accent_stay_apart(database):
    assert_agrees(database, fit_levels(["Evry", "Évry", "Èvry"]), {"g": ["èvry", "évry", "evry"]})


def test_every_letter_of_the_european_alphabets_is_folded(database):
    letters = [chr(point) for point in range(0xC0, 0x530) if chr(point).islower()]
    levels = ["".join(letters[start : start + 60]) for start in range(0, len(letters), 60)]
    levels = [level.replace("\u0345", "") for level in levels]  # An accent that has a capital.
    model = fit_levels(levels[:3] if database.dialect in ("sqlite", "mysql") else levels)
    known = model["encoding"][0]["levels"]
    assert_agrees(database, model, {"g": known + [level.upper() for level in known]})


def test_an_unusual_spelling_is_never_taken_for_an_unseen_level(database):
    model = fit_levels(["fixed", "kiosk", "other"], unseen="other")
    assert_agrees(database, model, {"g": ["\ufb01xed", "\u212aio\u017fk", "FİXED", "new"]})


def test_numeric_codes_match_however_they_are_stored(database):
    model = fit_levels([0, 10, 36, 1.5, 1 / 3, 1e-5, 20_000_000, 0.3, 0.1 + 0.2], unseen="0")
    floats = [10.0, 36.0, 1.5, 1 / 3, 1e-5, 2e7, 1.0, 0.3, 0.1 + 0.2, -0.0]
    assert_agrees(database, model, {"g": floats})
    assert_agrees(database, model, {"g": [10, 36, 20_000_000, 7]}, kinds={"g": "integer"})
    for kind in ("single", "decimal"):
        assert_agrees(database, model, {"g": [36.0, 1.5, 0.3, 2e7, 7.0]}, kinds={"g": kind})
    assert_agrees(database, model, {"g": ["0.00", "10.0", "1.50", "010", "1", "1000", "1e1"]})


def test_codes_that_a_float_would_confuse_stay_apart(database):
    assert_agrees(database, fit_levels(["007", "7"]), {"g": ["007", "7", "07"]}, refused=1)
    sectors = ["01.10", "01.1", "1.1", "v1.0", "1.0e10", "-0.5", "1.2.0"]
    assert_agrees(
        database, fit_levels(sectors), {"g": [*sectors, "1.10", "-0.50", "v1"]}, refused=1
    )
    codes = [2**53, 2**53 + 1]
    sent = {"g": list(map(str, codes))}
    assert_agrees(database, fit_levels(sent["g"]), {"g": codes}, kinds={"g": "integer"}, sent=sent)


@pytest.mark.parametrize("words", [("Yes", "No"), ("Y", "N"), ("t", "f"), (1, 0), (True, False)])
def test_a_flag_may_be_loaded_as_booleans(database, words):
    model = fit_levels([*words, None], missing="level")
    assert_agrees(database, model, {"g": [True, False, None]}, sent={"g": [*words, None]})


def test_a_flag_of_zeros_and_ones_may_be_loaded_as_booleans(database):
    model = fit({"flag": [age % 2 for age in DATA["age"]], "y": DATA["y"]}, ["flag"])["model"]
    assert_agrees(database, model, {"flag": [True, False]}, sent={"flag": [1, 0]})


def test_one_word_of_a_pair_is_a_boolean_only_if_it_stands_alone(database):
    booleans = {"g": [True, False]}
    assert probabilities(database, fit_levels(["F", "M"]), booleans) == [None, None]
    model = fit_levels(["Y", None], missing="level")
    assert_agrees(database, model, booleans, refused=1, sent={"g": ["Y", "N"]})


def test_the_word_true_is_not_the_level_yes(database):
    assert_agrees(database, fit_levels(["yes", "no"]), {"g": ["true", "1", "YES"]}, refused=2)


@pytest.mark.parametrize("kind", ["single", "double", "decimal", "text"])
def test_a_number_on_a_break_stays_on_its_side(database, kind):
    breaks = [0.7, 13.99, 12345.67, 16_777_215]
    values = [0.69, 0.7, 13.98, 13.99, 12345.66, 12345.67, 16_777_214.0, 16_777_215.0]
    stored = list(map(str, values)) if kind == "text" else values
    model = fit_levels(values, breaks=breaks)
    assert_agrees(database, model, {"g": stored}, kinds={"g": kind}, sent={"g": values})


def test_single_precision_amounts_and_special_values_keep_their_digits(database):
    data = with_cells(DATA, "exposure", -9.99, range(0, 400, 9))
    encoding = {"exposure": {"special_values": [-9.99]}}
    model = fit(data, ["exposure"], encoding=encoding)["model"]
    assert_agrees(database, model, take(data, range(50)), kinds={"exposure": "single"})


@pytest.mark.parametrize("encoding", [{}, {"breaks": [40]}, {"transform": "log"}])
def test_what_is_not_a_number_gives_null(database, encoding):
    model = fit(DATA, ["age"], encoding={"age": encoding})["model"]
    assert probabilities(database, model, {"age": [math.inf, -math.inf, math.nan]}) == [None] * 3
    texts = ["41", " 39.5 ", "+4e1", "forty", "4x", "4d", "1_0", "0x10", "inf", "1e999", "", "n/a"]
    assert_agrees(database, model, {"age": texts}, refused=9)


@pytest.mark.parametrize("encoding", [{}, {"breaks": [40]}, {"type": "categorical"}])
def test_nan_is_a_missing_cell(database, encoding):
    data = with_cells(DATA, "term", None, range(0, 400, 9))
    model = fit(data, ["term"], encoding={"term": {"missing": "level", **encoding}})["model"]
    assert_agrees(database, model, {"term": [math.nan, None, 36.0]})


def test_the_usual_words_for_a_missing_number(database):
    data = with_cells(DATA, "age", None, range(0, 400, 9))
    model = fit(data, ["age"], encoding={"age": {"missing": "level"}})["model"]
    assert_agrees(database, model, {"age": ["n/a", " ", "NA", "#N/A", "0", "none"]}, refused=1)


def test_extreme_numbers_raise_no_error(database):
    data = {"a": (np.array(DATA["age"]) / 1e4).tolist(), "b": DATA["exposure"], "y": DATA["y"]}
    model = fit(data, ["a", "b"], interactions=[["a", "b"]], inference="wald")["model"]
    extremes = [5e-324, 1e-300, 30.0, -30.0, 1e100, -1e100, 1e300, -1.7e308]
    assert_agrees(database, model, {"a": extremes, "b": extremes}, refused=2)
    model = fit(data, ["a"], inference="wald")["model"]
    assert_agrees(database, model, {"a": [1e290, -1e290, 1.7e308]}, refused=1)


def test_epoch_seconds_keep_their_digits(database):
    data = {"age": [age + 1_700_000_000.123456 for age in DATA["age"]], "y": DATA["y"]}
    assert_agrees(database, fit(data, ["age"])["model"], take(data, range(50)))


@pytest.mark.parametrize("unit", [1e-7, 1e-20])
def test_log1p_keeps_tiny_amounts(database, unit):
    data = {"age": [age * unit for age in DATA["age"]], "y": DATA["y"]}
    model = fit(data, ["age"], encoding={"age": {"transform": "log1p"}})["model"]
    assert_agrees(database, model, take(data, range(50)))


def test_a_point_is_not_guessed_at_after_a_fit_with_decimal_commas(database):
    model = fit(DATA, ["age"], file={"decimal": "comma"})["model"]
    assert probabilities(database, model, {"age": ["1.250"]}) == [None]
    assert_agrees(database, model, {"age": [1.255, 40.0]})
    assert_agrees(database, model, {"age": ["40"]})


def test_codes_may_have_the_decimal_commas_of_the_fit(database):
    request = {
        "outcome": {"events": "e", "trials": "n"},
        "features": ["g"],
        "encoding": {"g": {"type": "categorical", "unseen": "3"}},
    }
    model = call("fit", request, file=b"g;e;n\n1,5;1;9\n2;3;9\n3;5;9\n")["model"]
    assert_agrees(database, model, {"g": ["1,50", "2,0", "4"]}, sent={"g": [1.5, 2, 4]})
