import threading
import time
from contextlib import ExitStack

import pytest

from agents.documents import UnreadableFile
from agents.documents.isolation import Busy, Places, read_apart, readers
from tests.agents.documents.files import picture, saved, word


def read(data, **limits):
    return read_apart("a", data, **{"seconds": 60, "max_memory_bytes": 750_000_000} | limits)


def test_a_reader_is_used_again_and_replaced_if_it_has_died():
    assert read(saved(word("Größe"))).text == "Größe"
    process = readers._idle[-1].process
    with pytest.raises(UnreadableFile, match="“a” is damaged"):
        read(picture((9, 9), "png")[:40])
    assert readers._idle[-1].process is process
    process.kill()
    process.wait()
    assert read(picture((9, 9), "bmp")).converted.startswith(b"\x89PNG")


@pytest.mark.parametrize("depth", [1000, 5000])
def test_a_page_that_never_closes_its_tags_is_read_to_its_end(depth):
    assert read(b"<html>" + b"<div>word " * depth + b"end").text.endswith("word end")


def take(places, person, queue=10, seconds=0):
    return places.take(person, size=4, queue=queue, seconds=seconds)


def test_one_person_gets_half_of_the_places_and_others_one_each_of_the_rest():
    places = Places()
    with ExitStack() as held:
        for person, is_served in zip("aaabbcd", [True, True, False, True, False, True, False], strict=True):
            if is_served:
                held.enter_context(take(places, person))
            else:
                with pytest.raises(Busy, match="patience"):
                    held.enter_context(take(places, person))
    with take(places, "d"):
        pass


def test_people_take_turns_and_a_full_queue_refuses_at_once():
    places, served, threads = Places(), [], []

    def wait(person):
        with places.take(person, size=1, queue=4, seconds=60):
            served.append(person)

    with places.take("a", size=1, queue=4, seconds=0):
        for person in "aabc":
            threads.append(threading.Thread(target=wait, args=[person]))
            threads[-1].start()
            while len(places._waiting) < len(threads) and threads[-1].is_alive():
                time.sleep(0.001)
        for person, limit in [("a", "own_queue"), ("d", "queue")]:
            with pytest.raises(Busy, match=f"^{limit}$"):
                wait(person)
    for thread in threads:
        thread.join()
    assert served == ["b", "c", "a", "a"]
