from landbench.results.differences import differences


def test_a_section_that_is_null_on_one_side_shows_only_in_its_own_keys():
    before, after = {"detector": None, "rate": None}, {"detector": {"band": "ir"}, "rate": 2}
    assert differences(before, after) == [("rate", "null", "2"), ("detector.band", "(none)", "ir")]
