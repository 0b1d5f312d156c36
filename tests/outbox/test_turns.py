import threading
from concurrent.futures import ThreadPoolExecutor

from outbox import turns
from outbox.tasks import run_action
from tests.cast import at_once
from tests.lab.background import eventually
from tests.outbox.examples import sending_account


def test_a_server_that_hangs_leaves_threads_for_other_accounts(
    transactional_db, owner, propose, sender, smtp, make_smtp, queued
):
    other_server, answers = make_smtp(), threading.Event()
    other = sending_account(owner, other_server, "other@example.test")
    *stuck, late = [propose(accountId=sender.id, subject=f"No. {n}") for n in range(turns.THREADS_PER_ACCOUNT + 1)]
    elsewhere = propose(accountId=other.id)
    for action in (*stuck, late, elsewhere):
        owner.confirm(action)
    queued.clear()
    smtp.before("MAIL", lambda: answers.wait(60), times=len(stuck))

    with ThreadPoolExecutor() as pool:
        pool.submit(at_once, *(lambda action=action: run_action(action["id"]) for action in stuck))
        try:
            eventually(lambda: all(owner.action(action).status == "running" for action in stuck))
            run_action(late["id"])
            run_action(elsewhere["id"])
            assert (owner.action(late).status, len(other_server.deliveries), queued) == ("approved", 1, [])
        finally:
            answers.set()

    assert queued == [("outbox.tasks.run_action", [late["id"]])]
    run_action(late["id"])
    assert len(smtp.deliveries) == len(stuck) + 1
