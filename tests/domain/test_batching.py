from collections import Counter
from functools import partial

import pytest

from bertgan import BertganError
from bertgan.domain.noise import Stream
from bertgan.domain.text.batching import Selection, unpadded
from bertgan.domain.text.splits import bucketed, in_order, split_fixed, split_whole
from bertgan.thesis.batching import same_length_batches, select_truncated, split_by_length
from tests.fakes import VOCABULARY
from tests.toys import CLS, SEP, UNK

split_mixed = partial(split_fixed, skip=0, batcher=in_order)
split_bucketed = partial(split_fixed, skip=0, batcher=bucketed)


def test_the_special_tokens_count_and_the_cut_comes_before_the_filter():
    sentences = [[5] * 8, [5] * 9, [6] * 40 + [UNK], [5] * 9 + [UNK]]
    selection = select_truncated(sentences, VOCABULARY, min_ids=11, max_ids=42)
    assert selection.kept == [[CLS, *[5] * 9, SEP], [CLS, *[6] * 40, SEP]]
    counts = {name: count for name, count in selection.counts().items() if count}
    assert counts == {"read": 4, "kept": 2, "too_short": 1, "with_unknown": 1, "cut": 1}


def numbered(lengths):
    return Selection([[number] * length for number, length in enumerate(lengths)], 0, 0)


@pytest.mark.parametrize("seed", range(5))
def test_a_length_is_used_up_in_full_batches_before_the_next(seed):
    split = split_by_length(numbered([*range(3, 13)] * 13), Stream(seed), 4, 6, 2)
    batches = split.training + split.validation
    assert (len(split.training), len(split.validation)) == (6, 2)
    assert sorted(Counter(b.ids.shape[1] for b in batches).values()) == [2, 3, 3]
    assert all((b.lengths == b.ids.shape[1]).all() for b in batches)
    assert len({number for b in batches for number in b.ids[:, 0]}) == 32


def test_a_batch_is_a_run_of_neighbours_from_a_random_place():
    starts = set()
    for seed in range(40):
        [batch] = split_by_length(numbered([3] * 7), Stream(seed), 4, 1, 0).training
        first = batch.ids[0, 0]
        assert batch.ids[:, 0].tolist() == [*range(first, first + 4)]
        starts.add(first)
    assert starts == {0, 1, 2, 3}


def test_fifty_lengths_make_full_mixed_batches_that_leave_out_the_held_out():
    split = split_mixed(numbered(range(3, 53)), Stream(0), 32, 5, 4)
    assert [len(batch.ids) for batch in split.training] == [32] * 5
    rows = [row for batch in split.training for row in unpadded(batch)]
    assert all(row == [row[0]] * (row[0] + 3) for row in rows)
    uses = Counter(row[0] for row in rows)
    assert set(uses.values()) == {4}
    [held] = split.validation
    assert sorted([*uses, *held.ids[:, 0]]) == [*range(50)]
    assert split.counts() == {"trained_on": 40, "held_out": 10}


def test_a_repeated_sentence_is_not_both_held_out_and_trained_on():
    split = split_mixed(Selection([[n % 10] * 3 for n in range(100)], 0, 0), Stream(0), 8, 20, 1)
    trained = {number for batch in split.training for number in batch.ids[:, 0]}
    assert trained.isdisjoint(split.validation[0].ids[:, 0])


def test_too_little_text_is_refused_with_the_counts_and_the_setting():
    selection = select_truncated([[5] * n for n in range(1, 51)], VOCABULARY, 11, 42)
    with pytest.raises(BertganError, match=r"50 sentences read, 8 dropped.*training\.batch_size"):
        split_by_length(selection, Stream(0), 32, 36, 4)


def test_buckets_hold_the_mixed_sentences_with_less_padding():
    selection = Selection([[n] * (3 + n % 30) for n in range(200)], 0, 0)
    mixed, bucketed = (
        deal(selection, Stream(0), 8, 19, 2).training for deal in (split_mixed, split_bucketed)
    )
    assert sorted(row for b in bucketed for row in unpadded(b)) == sorted(
        row for b in mixed for row in unpadded(b)
    )
    assert sum(b.ids.size for b in bucketed) < 0.75 * sum(b.ids.size for b in mixed)


def rows_of(batches):
    return [tuple(row) for batch in batches for row in unpadded(batch)]


@pytest.mark.parametrize("kind", [in_order, bucketed, same_length_batches])
def test_a_whole_epoch_takes_each_free_sentence_once_in_a_new_order(kind):
    selection = Selection([[n] * (3 + n % 5) for n in range(103)], 0, 0)
    split = split_whole(selection, Stream(0), 8, 1, kind, Stream(1))
    steps = len(split.training)
    first, second = (rows_of(split.between(n * steps, (n + 1) * steps)) for n in (0, 1))
    assert sorted(first + rows_of(split.validation)) == sorted(map(tuple, selection.kept))
    assert sorted(first) == sorted(second)
    assert first != second
    assert split.counts() == {"trained_on": 95, "held_out": 8}


@pytest.mark.parametrize("deal", [split_mixed, split_bucketed, split_by_length])
def test_skipping_gives_new_sentences_and_holds_out_the_same(deal):
    selection = Selection([[n] * (3 + n % 2) for n in range(100)], 0, 0)
    first, second = (deal(selection, Stream(0), 4, 5, 2, skip=skip) for skip in (0, 20))
    assert rows_of(first.validation) == rows_of(second.validation)
    assert len(set(rows_of([*first.training, *second.training, *first.validation]))) == 48
