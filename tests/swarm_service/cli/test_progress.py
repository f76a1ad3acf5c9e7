from swarm_service.cli.progress import Progress


def test_a_wait_is_told_once_and_gives_way_to_the_stage_when_it_ends():
    progress = Progress()
    stage = progress.update({"name": "stage", "data": {"stage": "prepare"}})
    told = [progress.update({"name": "waiting", "data": {"note": n}}) for n in ("no worker", "")]
    assert told == ["no worker", None]
    assert progress.headline == stage
