from swarm_service.store.jobs import Job
from swarm_service.store.ledger import Ledger, forget
from swarm_service.web.rows import PAGE_SIZE, Rows, listing, row_of
from tests.support.farm import Farm
from tests.support.stack import wait_until


def job(number, **fields):
    return Job(**{"id": f"{number:016x}", "kind": "verification", "created": number + 1, **fields})


def test_rows_follow_changes_pruning_and_turns_that_nobody_told_of(tmp_path):
    with Farm(tmp_path) as farm:
        farm.start_redis()
        wait_until(lambda: "Ready to accept" in farm.log("redis"))
        rows, ledger = Rows(farm.redis), Ledger(farm.redis, 10)

        def outcomes():
            ledger.commit([])
            ledger.jobs.clear()
            return [row.outcome for row in rows.all()]

        ledger.add_job(job(0), "{}")
        ledger.add_job(job(1), "{}")
        assert outcomes() == ["waiting", "waiting"]
        ledger.update_job(job(1, status="running"))
        rows.note([job(1).id])
        assert outcomes() == ["running", "waiting"]
        ledger.update_job(job(0, status="done", ended=5, result={"verdict": "reject"}))
        assert outcomes() == ["running", "reject"]
        forget(farm.redis, job(0))
        assert outcomes() == ["running"]


def test_filters_combine_and_a_page_past_the_end_is_the_last():
    rows = [
        row_of(job(n, repository="ab"[n % 2], status="failed", summary={"title": f"Straße {n}"}))
        for n in range(4 * PAGE_SIZE + 2)
    ]
    found = listing(rows, "STRASSE", "b", "failed", 99)
    assert (found.total, found.page, found.pages) == (2 * PAGE_SIZE + 1, 3, 3)
    assert (found.rows, found.repositories) == (rows[-1:], ["a", "b"])
