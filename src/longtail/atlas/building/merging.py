"""Choosing the items that an atlas may store, and merging their spellings."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from longtail.atlas.building.addresses import are_addresses
from longtail.atlas.building.contexts import ContextTest
from longtail.atlas.building.job import AtlasJob
from longtail.atlas.building.spelling import Spellings, find_spellings
from longtail.atlas.building.tokenizer import TokenizedItems, passing_texts, tokenize
from longtail.baskets.catalog import Catalog, make_catalog
from longtail.baskets.gather import CountedBaskets
from longtail.baskets.recounting import merge_items
from longtail.engine.base import Run
from longtail.kernels import arrow, ragged
from longtail.kernels.arrays import NO_ID, Flags, Ids, Longs
from longtail.tables.values import cells
from longtail.tables.values.items import are_targets


class MergedLog(NamedTuple):
    """Baskets and their catalog, once spellings have been merged."""

    job: AtlasJob
    baskets: CountedBaskets
    catalog: Catalog
    #: For each item of the vocabulary, the id that it counts for, or NO_ID.
    ids: Ids
    #: For each id, what it is a typo of, or itself.
    meant: Ids
    #: The rows of the table `spellings`, and the words of the keys, if the items are typed text.
    spellings_table: list[pa.RecordBatch]
    tokens: TokenizedItems | None
    #: How many items that would have been stored were withheld as addresses.
    withheld: int


def merge_spellings(run: Run, job: AtlasJob, baskets: CountedBaskets) -> MergedLog:
    """Catalog the items that pass the privacy rule, and count each merged spelling as its target.

    Only those items take part, so one user's spelling is neither listed nor merged.
    """
    roles = job.roles
    catalog, withheld = choose_storable(run, baskets, job)
    own = np.arange(len(catalog.items), dtype=np.uint32)
    if not roles.fold:
        return MergedLog(job, baskets, catalog, catalog.ids, own, [], None, withheld)
    tokens = tokenize(run, catalog.items)
    criteria = job.criteria
    contexts = ContextTest(run, baskets.blocks, catalog.ids, criteria.min_count, criteria.min_users)
    is_text = _of_kinds(catalog.items, [kind.fold for kind in roles.kinds])
    spellings = find_spellings(
        run, catalog.items, catalog.counts, tokens, job.controls.vetoes, contexts, is_text=is_text
    )
    targets = spellings.meant if job.merge_typos else spellings.folded
    # The items that are their own targets stay, and are numbered anew.
    stays = np.flatnonzero(targets == own)
    new_ids = (np.cumsum(targets == own) - 1).astype(np.uint32)
    spellings_table = _spelling_rows(catalog, spellings, targets, new_ids)
    ids = catalog.ids.copy()
    ids[catalog.codes] = new_ids[targets]
    if len(stays) < len(own):
        codes = np.arange(len(ids), dtype=np.uint32)
        codes[catalog.codes] = catalog.codes[targets]
        baskets = merge_items(run, baskets, roles, codes)
        catalog = _narrow_catalog(catalog, stays, baskets.counts)
        tokens = tokens._replace(of_items=ragged.take(tokens.of_items, stays))
    meant = new_ids[spellings.meant[stays]]
    return MergedLog(job, baskets, catalog, ids, meant, [spellings_table], tokens, withheld)


def choose_storable(run: Run, baskets: CountedBaskets, job: AtlasJob) -> tuple[Catalog, int]:
    """The items that pass the privacy rule, and how many more would but for being addresses."""
    items, criteria = baskets.vocabulary.items, job.criteria
    kept = (baskets.counts >= criteria.min_count) & (baskets.users >= criteria.min_users)
    kept &= cells.present(items)
    candidates = int(np.count_nonzero(kept))
    if job.roles.is_typed:
        typed = kept & _of_kinds(items, [kind.is_typed for kind in job.roles.kinds])
        kept[typed] = ~passing_texts(run, are_addresses, items.filter(arrow.mask(typed)))
    catalog = make_catalog(items, baskets.counts, kept)
    return catalog, candidates - len(catalog.items)


def _of_kinds(keys: pa.Array, chosen: list[bool]) -> Flags:
    """Which keys are of the chosen kinds, items and then targets. With no kinds, all are."""
    return np.where(are_targets(keys), chosen[1], chosen[0]) if chosen else np.ones(len(keys), bool)


def _narrow_catalog(catalog: Catalog, stays: Longs, counts: Longs) -> Catalog:
    """Keep the ids in `stays`, with the new `counts` of the vocabulary's items."""
    codes, ids = catalog.codes[stays], np.full(len(catalog.ids), NO_ID, np.uint32)
    ids[codes] = np.arange(len(codes))
    return Catalog(catalog.items.take(arrow.column(stays)), counts[codes], ids, codes)


def _spelling_rows(
    catalog: Catalog, spellings: Spellings, targets: Longs, new_ids: Ids
) -> pa.RecordBatch:
    """A row for each merge and alias. It points at the item meant, by that one's new id."""
    changed = np.flatnonzero(spellings.meant != np.arange(len(targets)))
    merged = targets[changed] != changed
    leads_to = np.where(merged, targets[changed], spellings.meant[changed])
    is_typo = leads_to != spellings.folded[changed]
    columns = {
        "spelling": catalog.items.take(arrow.column(changed)),
        "count": arrow.column(catalog.counts[changed]),
        "item_id": arrow.column(new_ids[leads_to]),
        "kind": arrow.text(["fold", "typo"]).take(arrow.column(is_typo.view(np.uint8))),
        "merged": arrow.mask(merged),
    }
    return pa.record_batch(columns)
