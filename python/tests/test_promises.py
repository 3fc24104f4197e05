"""The promises of docs/promises.md, in every way to pass a table."""

from concurrent.futures import ThreadPoolExecutor

import constmem as cm
import numpy as np
import pytest

CHECK = """
KERNEL run(CONSTMEM_TABLE(int, t), int first, int count, GLOBAL int* tally) {
  bool is_right = SIZE(t) == count;
  for (int k = 0; k < SIZE(t); ++k) is_right = is_right && t[k] == (first < 0 ? t[0] : first) + k;
  ADD(&tally[is_right ? 0 : 1]);
}"""

FORMS = {
    "plain": lambda table: table,
    "constant": lambda table: cm.placed(table, "constant"),
    "shared": lambda table: cm.placed(table, "shared"),
    "trials": lambda table: cm.placed(table, "global", "shared"),
    "known_extents": cm.known_extents,
    "tuned": cm.tuned,
}


def run_of(first, count=50):
    return np.arange(first, first + count, dtype="i4")


class Checker:
    def __init__(self, device, form):
        self.device, self.form = device, form
        self.kernel = device.kernel(CHECK)
        self.tally = device.array(np.zeros(2, "i4"))
        self.launches = []

    def __call__(self, table, first, count=50, queue=None):
        self.kernel(1, self.form(table), first, count, self.tally, queue=queue)
        self.launches.append(first)

    def assert_right(self):
        assert self.device.read(self.tally).tolist() == [len(self.launches), 0]


@pytest.fixture(params=FORMS)
def check(request, device):
    checker = Checker(device, FORMS[request.param])
    checker(run_of(0), 0)  # A first launch may wait.
    return checker


def test_the_checker_notices_wrong_values(check):
    check(run_of(1), 2)
    assert check.device.read(check.tally).tolist() == [1, 1]


def test_a_launch_keeps_its_values_and_does_not_wait(check):
    queue = check.device.queue()
    still_paused = check.device.pause(queue)
    table, array = cm.Table(run_of(0)), run_of(0)
    for first in range(1, 20):
        table.assign(run_of(first)) if first % 2 else table.__setitem__(slice(None), run_of(first))
        array += 1
        check(table, first, queue=queue)
        check(array, first, queue=queue)
    del table
    array[:] = 0
    assert still_paused()
    check.assert_right()


def test_threads_each_get_their_own_values_and_may_share_a_table(check):
    shared = cm.Table(run_of(0))

    def work(thread):
        for step in range(40):
            check(run_of(1000 * thread + step), 1000 * thread + step)
            shared.assign(run_of(step))
            check(shared, -1)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    check.assert_right()


def test_an_unchanged_table_is_not_uploaded_again(device):
    check, table = Checker(device, FORMS["plain"]), cm.Table(run_of(3))
    check(table, 3)
    uploads = device.usage().uploads
    for _ in range(20):
        check(table, 3)
    assert device.usage().uploads == uploads
    check.assert_right()


def test_any_size_runs_unless_its_place_is_fixed(device):
    check = Checker(device, FORMS["plain"])
    for count in (0, 1, 17, 20_000, 3_000_000):
        check(run_of(0, count), 0, count)
    with pytest.raises(cm.CapacityError) as refusal:
        check(cm.placed(run_of(0, 3_000_000), "constant"), 0)
    assert refusal.value.requested == 12_000_000 > refusal.value.available
    check.assert_right()


def test_every_place_reads_the_same_bits_and_plain_launches_repeat(device):
    copy = device.kernel("KERNEL run(CONSTMEM_TABLE(float, t), GLOBAL float* y) { y[ID] = t[ID]; }")
    bits = np.array([0x7FC12345, 0x80000000, 1, 0xFF800000], "u4")
    forms = [cm.placed(bits.view("f4"), each) for each in device.places] + [bits.view("f4")] * 20
    for form in forms:
        out = device.array(np.zeros(4, "f4"))
        copy(4, form, out)
        assert device.read(out).view("u4").tolist() == bits.tolist()


def test_tune_settles_and_says_what_it_chose(device):
    cm.retune()
    check = Checker(device, cm.tuned)
    check.kernel(1, cm.tuned(cm.Table(run_of(0, 7))), cm.known(0), 7, check.tally, tunes=True)
    right, wrong = device.read(check.tally)
    assert right > 5 and wrong == 0
    (choice,) = cm.placements()
    assert choice.chosen in device.places and "known(_2)" in choice.source
    assert [each.outcome for each in choice.candidates].count("chosen") == 1
