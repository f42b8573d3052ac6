from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from tenure import Taken

SPANS = st.builds(lambda start, size: range(start, start + size), st.integers(0, 40), st.integers(1, 8))


@given(st.lists(SPANS, max_size=12), st.data(), st.sampled_from([1, 2, 4]))
def test_taken_agrees_with_counting_each_number(spans, data, size):
    taken, within = Taken(), [range(3, 20), range(24, 44)]
    for span in spans:
        taken._change(span, 1)
    for _ in range(data.draw(st.integers(0, len(spans)))):
        taken._change(spans.pop(data.draw(st.integers(0, len(spans) - 1))), -1)
    numbers = set().union(*spans)
    blocks = [range(n, n + size) for r in within for n in r if n % size == 0 and n + size <= r.stop]
    assert taken.lowest_free(within, size) == next((b for b in blocks if numbers.isdisjoint(b)), None)
    assert taken.count(within) == len(numbers & set().union(*within))
    assert taken.spans == Counter(spans)
