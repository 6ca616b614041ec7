"""Wiegand, from gpiod's own edge events to cards and keys."""

import random
from collections import deque

import pytest

pytest.importorskip("gpiod")

from gpiod import EdgeEvent
from gpiod.line import Bias, Edge
from pydantic import ValidationError

from facelatch.door.cards import FORMATS, encode
from facelatch.door.readers import CardRead
from facelatch.door.wiegand import Wiegand, WiegandSettings

SEVERAL = ["h10301", "raw32", "h10306", "corporate1000", "h10304", "raw56"]
D0, D1, EXIT_D0, EXIT_D1 = 23, 24, 16, 20


class Request:
    """As much of `gpiod.LineRequest` as edges need, with the kernel's numbering."""

    def __init__(self, lines):
        self.lines, self.queue, self.seqno, self.released = lines, deque(), 0, False

    def push(self, line, at_s):
        self.seqno += 1
        falling = EdgeEvent.Type.FALLING_EDGE.value
        self.queue.append(EdgeEvent(falling, round(at_s * 1e9), line, self.seqno, 0))

    def wait_edge_events(self, timeout):
        assert timeout == 0
        return bool(self.queue)

    def read_edge_events(self):
        return [self.queue.popleft() for _ in range(min(64, len(self.queue)))]

    def release(self):
        self.released = True


class Wires:
    def __init__(self, formats=SEVERAL, **keys):
        self.now_s, self.requests = 100.0, []
        settings = WiegandSettings(chip="board", d0=D0, d1=D1, **keys)
        self.wiegand = Wiegand(settings, formats, self._claim, lambda: self.now_s)

    def _claim(self, chip, lines):
        self.requests.append(Request(lines))
        return self.requests[-1]

    def send(self, pulses, reader=0):
        """(seconds from now, bit) in any order. The door loop turns every 20 ms meanwhile."""
        request, start_s, reads = self.requests[reader], self.now_s, []
        lines, waiting = list(request.lines), deque(sorted(pulses))
        end_s = start_s + waiting[-1][0] + 0.1
        while self.now_s < end_s:
            self.now_s += 0.02
            while waiting and start_s + waiting[0][0] <= self.now_s:
                at_s, bit = waiting.popleft()
                request.push(lines[int(bit)], start_s + at_s)
            reads += self.wiegand.poll()
        return reads

    def show(self, pulses):
        """As its holder would: again, if the door asks for that."""
        (read,) = self.send(pulses)
        return self.send(pulses)[0] if "again" in (read.problem or "") else read


def pulses_of(bits, period_s=0.002, chance=None):
    jitter = (lambda: chance.uniform(-0.1, 0.1)) if chance else (lambda: 0)
    return [((at + 2 + jitter()) * period_s, bit) for at, bit in enumerate(bits)]


def random_card(name, chance):
    layout = FORMATS[name]
    return layout.card_of(chance.getrandbits(layout.facility_bits + layout.number_bits))


@pytest.mark.parametrize("period_s", [0.0002, 0.002, 0.02])
def test_every_format_is_read_at_any_speed(period_s):
    wires, chance = Wires(), random.Random(1)
    for name in SEVERAL * 5:
        card = random_card(name, chance)
        assert wires.show(pulses_of(encode(card, [name]), period_s, chance)) == CardRead(card)


def test_a_card_is_read_at_once_where_no_two_formats_are_a_bit_apart():
    wires, chance = Wires(["h10301", "corporate1000", "h10304"]), random.Random(2)
    for _ in range(50):
        card = random_card("corporate1000", chance)
        assert wires.send(pulses_of(encode(card, ["corporate1000"]))) == [CardRead(card)]


@pytest.mark.parametrize("name", SEVERAL)
def test_a_frame_with_a_lost_or_extra_edge_is_never_taken_for_a_card(name):
    wires, chance = Wires(), random.Random(3)
    for _ in range(20):
        whole = pulses_of(encode(random_card(name, chance), [name]), chance=chance)
        spoilt = [whole[:at] + whole[at + 1 :] for at in range(len(whole))]
        for bit in "01":
            in_step = [whole[0][0] - 0.002, whole[-1][0] + 0.002]
            anywhere = [chance.uniform(0, whole[-1][0] + 0.03) for _ in range(15)]
            crosstalk = [at_s + 1e-6 for at_s, _ in whole[::7]]
            spoilt += [[*whole, (at_s, bit)] for at_s in in_step + anywhere + crosstalk]
        for pulses in spoilt:
            wires.now_s += 20  # each is another person's first try
            wires.wiegand.poll()
            assert [read.card for read in wires.send(pulses)] == [None]


def test_a_frame_whose_start_the_kernel_dropped_is_refused():
    wires = Wires()
    wires.requests[0].seqno += 2  # what is left of a 34-bit card has the length of a raw one
    (read,) = wires.send(pulses_of(encode("1:1", ["h10306"])[2:]))
    assert read.card is None and "lost a pulse" in read.problem


@pytest.mark.parametrize("frames", ["0001 1010 0000 1011", "11100001 01011010 11110000 01001011"])
def test_keypads_send_four_bits_a_key_or_eight(frames):
    wires = Wires()
    keys = [read.key for bits in frames.split() for read in wires.send(pulses_of(bits))]
    assert keys == list("1*0#")
    for glitch in ("1", "001", "1111", "11110001"):
        assert wires.send(pulses_of(glitch)) == []


def test_the_second_reader_is_for_those_going_out():
    wires = Wires(exit_d0=EXIT_D0, exit_d1=EXIT_D1)
    pulses = pulses_of(encode("1:1", SEVERAL))
    assert wires.send(pulses, reader=1) == [CardRead("1:1", None, "out")]
    wires.wiegand.close()
    assert all(request.released for request in wires.requests)


def test_a_card_that_waited_while_the_door_loop_stood_still_is_dropped():
    wires = Wires()
    for at_s, bit in pulses_of(encode("1:1", SEVERAL)):
        wires.requests[0].push((D0, D1)[int(bit)], wires.now_s + at_s)
    wires.now_s += 3
    assert wires.wiegand.poll() == []


def test_endless_noise_is_one_refusal():
    (read,) = Wires().send(pulses_of("01" * 5000, 0.0001))
    assert read.card is None


@pytest.mark.parametrize(
    ("level", "edge", "bias"),
    [("low", Edge.FALLING, Bias.PULL_UP), ("high", Edge.RISING, Bias.PULL_DOWN)],
)
def test_the_start_of_a_pulse_is_asked_for(level, edge, bias):
    lines = Wires(pulse_level=level).requests[0].lines
    assert {(each.edge_detection, each.bias) for each in lines.values()} == {(edge, bias)}


@pytest.mark.parametrize("keys", [{}, {"d0": 1}, {"d0": 1, "d1": 1}, {"exit_d1": 1}])
def test_half_a_reader_is_refused(keys):
    with pytest.raises(ValidationError):
        WiegandSettings(chip="board", **keys)


@pytest.mark.parametrize(
    ("name", "sent", "meant"),
    [
        ("h10301", "1:515", "3:513"),
        ("h10306", "258:772", "1027:513"),
        ("raw32", str(0x01020304), str(0x04030201)),
        ("raw56", str(0x01020304050600), str(0x060504030201)),
        ("h10304", "1:2", "1:2"),
    ],
)
def test_each_reader_has_its_own_byte_order(name, sent, meant):
    wires = Wires([name], exit_d0=EXIT_D0, exit_d1=EXIT_D1, exit_byte_order="reversed")
    pulses = pulses_of(encode(sent, [name]))
    assert wires.send(pulses) == [CardRead(sent)]
    assert wires.send(pulses, reader=1) == [CardRead(meant, None, "out")]


@pytest.mark.parametrize("name", FORMATS)
def test_a_card_on_swapped_wires_is_never_itself_but_says_what_it_would_be(name):
    card = FORMATS[name].card_of(0x123456)
    [read] = Wires([name]).send(pulses_of("".join("10"[int(bit)] for bit in encode(card, [name]))))
    assert read.card != card and "swap the reader's D0 and D1" in read.hint(card.__eq__)
    assert not read.hint(lambda _: False)
