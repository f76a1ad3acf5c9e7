from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from verifiers.languages.python.reading import read_expression
from verifiers.languages.python.writing import script
from verifiers.languages.session import Recording
from verifiers.search.goal import Goal
from verifiers.search.scalars import near
from verifiers.search.slots import Slots
from verifiers.search.variation import Varier
from verifiers.values import Call, Group, Name, Result, from_text, results_used, to_text

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
scalars = st.one_of(
    st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(), st.binary()
)
values = st.recursive(
    scalars,
    lambda inner: st.builds(Group, st.sampled_from(["list", "tuple"]), st.lists(inner).map(tuple)),
    max_leaves=6,
)


def plain(value):
    if isinstance(value, Group):
        return {"list": list, "tuple": tuple}[value.kind](map(plain, value.items))
    return value


@quick
@given(values)
def test_a_value_survives_the_wire_and_its_source(value):
    assert to_text(from_text(to_text((value,)))) == to_text((value,))
    namespace = {}
    exec(script((value,)).steps[0], namespace)
    assert repr(namespace["v0"]) == repr(plain(value))


@quick
@given(scalars, st.integers())
def test_a_neighbor_has_the_same_type(value, seed):
    assert type(near(value, Random(seed), [3, 2.5, "word"])) is type(value)


@quick
@given(st.lists(values, min_size=1, max_size=4), st.integers())
def test_a_variation_only_uses_results_that_come_before(arguments, seed):
    scenario = (
        Call(Name("m", "Box"), (arguments[0],)),
        *(Call(Name("m", "put"), (Result(0), each)) for each in arguments),
    )
    varied = Varier(Slots(Recording()), [], Random(seed)).vary(scenario)
    assert all(used < number for number, step in enumerate(varied) for used in results_used(step))
    compile("\n".join(script(varied).steps), "", "exec")


@quick
@given(st.text("ab(),.'\"` \n1=-[{", max_size=60))
def test_any_goal_can_be_read(text):
    goal = Goal(text, read_expression)
    assert "".join(sentence.text for sentence in goal.sentences) == text.replace("`", "")


def test_a_goal_gives_its_calls_and_values():
    text = (
        "`cut('Dr. No', size=2)` gives 'Dr' instead of 'D.'. With a comma it doesn't. 7 may stay."
    )
    first, second, third = Goal(text, read_expression).sentences
    assert first.calls[0].call == Call(Name("", "cut"), ("Dr. No",), (("size", 2),))
    assert (first.values, second.values) == (("Dr", "D."), (",",))
    assert (first.permits, third.permits) == (False, True)


@pytest.mark.parametrize("text", ["a + b", "f(**x)", "f(x[0])", "", "lambda: 0"])
def test_only_literals_and_calls_are_read(text):
    with pytest.raises(ValueError, match=r"not a literal|^$"):
        read_expression(text)
