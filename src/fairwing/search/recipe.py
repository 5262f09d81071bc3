"""What each mode changes in the search, so that the stages need know no mode."""

from typing import NamedTuple

from fairwing.options.values import Rare


class Recipe(NamedTuple):
    counted_as: str = ""  # what all havoc is called in the totals, if not by its stage
    ranks_by_rarity: bool = True
    hurries_new_edges: bool = True  # False: only seeds get a first round without masks
    queues_data_entries: bool = False  # True: they get the turns of those that hold code
    seeks_breadth: bool = True
    trims: bool = True
    climbs: bool = True
    masks: bool = True
    mixes_masks: bool = True  # True: they compete for time, and may aim at a data feature
    mask_probes: int = 400  # executions, or about one batch on a real library
    sweeps_unmasked: bool = False  # under --sweep
    operand_tries: int = 128  # executions on a first visit; coverage is level from 32 to 512
    # Of 256 positions, how many are drawn near an entry's last change on its first visit and on
    # later ones, and near the free bytes that follow fixed ones in a mask. All are guesses.
    hot_when_new: int = 128
    hot_later: int = 24
    hot_at_frontier: int = 64


def recipe_for(rare: Rare, has_custom_mutator: bool) -> Recipe:
    recipe = Recipe(mixes_masks=rare is Rare.MIXED)
    if rare is Rare.OFF:
        recipe = recipe._replace(ranks_by_rarity=False, sweeps_unmasked=True)
    elif rare is Rare.ONLY:  # as published; masks go byte by byte up to 4 KiB
        recipe = recipe._replace(hurries_new_edges=False, queues_data_entries=True, trims=False)
        recipe = recipe._replace(mask_probes=3 * 4096 + 1, hot_at_frontier=0, seeks_breadth=False)
    if has_custom_mutator:  # no input is made but by it
        recipe = recipe._replace(counted_as="custom", trims=False, climbs=False, masks=False)
        return recipe._replace(sweeps_unmasked=False, operand_tries=0, hot_when_new=0, hot_later=0)
    return recipe
