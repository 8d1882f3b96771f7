from tools.plumbing.wakeups import WakeLine


class Bell:
    def __init__(self, name, rung):
        self.ring = lambda: rung.append(name)


def test_a_bell_rings_once_when_all_before_it_have_left():
    line, rung = WakeLine(), []
    a, b, c, stranger = (Bell(name, rung) for name in "abcs")
    for bell in a, b, c:
        line.join(bell)
    line.leave(b)  # it gave up waiting
    line.leave(stranger)
    assert rung == ["a"]
    line.leave(a)
    line.leave(a)
    assert rung == ["a", "c"]
    line.leave(c)
    line.join(b)
    assert rung == ["a", "c", "b"]
