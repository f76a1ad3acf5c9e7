from verifiers.policy.judging import MutationPolicy
from verifiers.weighing import weak_tests

BASE = {"shop.py": "def name():\n    return 'shop'\n", "pytest.ini": "[pytest]\npythonpath = .\n"}
BASE["test_name.py"] = "import shop\ndef test_name(): assert shop.name() == 'shop'\n"
PRICE = """
import functools, logging

def name():
    return 'shop'

@functools.lru_cache
def price(count: int, member: bool = False) -> int:
    logging.info("pricing %s items", count + 1)
    total = count * 30  # pragma: no mutate
    if count >= 10:
        total = total - 25
    if member:
        total = total - 7 * count
    return total + 4
"""
WEAK = "import shop\ndef test_price():\n    assert shop.price(1) and shop.price(12, True)\n"
STRONG = """
import pytest, shop

@pytest.mark.parametrize("count, member, total", [(9, False, 274), (10, False, 279), (2, True, 50)])
def test_price(count, member, total):
    assert shop.price(count, member) == total

def test_default():
    assert shop.price(1) == 34
"""


def test_strong_tests_kill_every_mutant_but_those_of_logging(rig):
    outcome = rig(BASE, {"shop.py": PRICE, "test_price.py": STRONG}).run("mutation")
    assert outcome.mutants.killed == outcome.mutants.tried >= 15


def test_weak_tests_fail_and_each_survivor_has_an_input(rig):
    shop = rig(BASE, {"shop.py": PRICE, "test_price.py": WEAK})
    outcome = shop.run("mutation")
    assert any(lead.kind == "input" and "price(" in lead.summary for lead in shop.exchange)
    assert weak_tests(outcome.mutants, MutationPolicy(), None).effect == "reject"
    exempted = next(f for f in outcome.findings if "count * 31" in f.evidence["diff"])
    assert "assert v0 == " in exempted.evidence["test"]


def test_a_mutant_that_no_input_tells_apart_does_not_count(rig):
    code = "def larger(a: int, b: int) -> int:\n    if a > b:\n        return a\n    return b\n"
    test = (
        "from big import larger\ndef test_larger(): assert (larger(1, 5), larger(7, 2)) == (5, 7)\n"
    )
    big = rig(BASE, {"big.py": code, "test_big.py": test})
    tally = big.run("mutation").mutants
    assert (tally.tried, tally.killed, tally.equivalent) == (1, 1, 1)
    assert [lead.summary for lead in big.exchange] == ["no test notices: if a >= b:"]


def test_a_constant_that_no_input_uses_is_a_survivor(rig):
    code = "RETRIES = 3\n\ndef fee(count: int) -> int:\n    return count + 5\n"
    test = "from fee import fee\ndef test_fee(): assert fee(1) == 6\n"
    policy = {"mutation": {"warnBelow": 1}}
    outcome = rig(BASE, {"fee.py": code, "test_fee.py": test}, policy=policy).run("mutation")
    assert outcome.mutants.equivalent == 0
    assert [finding.line for finding in outcome.findings] == [1]


def test_shards_share_out_the_mutants_of_one_function(rig):
    shop = rig(BASE, {"shop.py": PRICE, "test_price.py": STRONG})
    parts = [shop.run("mutation", shard=n, shards=2).mutants.tried for n in range(2)]
    assert min(parts) > 0
    assert sum(parts) == shop.run("mutation").mutants.tried


def test_module_level_code_and_endless_mutants(rig):
    code = """
        STEP = 2

        def halves(number):
            count = 0
            while number > 0:
                number -= STEP
                count += 1
            return count
        """
    test = "from half import halves\ndef test_halves(): assert (halves(8), halves(7)) == (4, 4)\n"
    outcome = rig(BASE, {"half.py": code, "test_half.py": test}).run("mutation")
    assert outcome.mutants.killed == outcome.mutants.tried >= 11


def test_a_test_that_needs_another_before_it_kills_nothing(rig):
    code = "def fee(count):\n    return count + 5\n"
    test = """
        from fee import fee
        seen = []
        def test_first(): seen.append(1)
        def test_second(): assert seen and fee(1)
        """
    outcome = rig(BASE, {"fee.py": code, "test_fee.py": test}).run("mutation")
    assert outcome.mutants.killed == 0


def test_a_slow_test_does_not_kill(rig):
    code = "def fee(count):\n    return count + 5\n"
    test = """
        import os, time
        from fee import fee
        def test_fee():
            if fee(1) == 7:
                time.sleep(1.5)
        """
    assert rig(BASE, {"fee.py": code, "test_fee.py": test}).run("mutation").mutants.killed == 0


def test_code_that_runs_only_in_another_process_is_mutated(rig):
    code = "import sys\ndef main():\n    print(int(sys.argv[1]) + 5)\n"
    test = """
        import subprocess, sys
        def test_fee():
            command = [sys.executable, "-c", "import fee; fee.main()", "2"]
            assert subprocess.check_output(command) == b"7\\n"
        """
    tally = rig(BASE, {"fee.py": code, "test_fee.py": test}).run("mutation").mutants
    assert tally.killed == tally.tried >= 5
