"""A GPU's TF32 must stay off. What the compiler is told can be seen without one."""

import numpy as np
import tensorflow as tf

from models.mechanics.plate.probes import Probes
from models.strong_form.description import Recipe
from models.strong_form.losses import Readings
from models.structure import Structure
from models.training.strong_form import scales_of, start, step
from tests.references import slab


def test_every_product_in_the_strong_form_is_compiled_in_full_precision():
    recipe, nothing = Recipe(interior_points=10, edge_points=2), np.empty(0)
    scales = scales_of(Structure(**slab()).deck, recipe, nothing)
    state, terms = start(scales, recipe, Readings(Probes.join([]), nothing, nothing))
    program = step.experimental_get_compiler_ir(state, tf.constant(1e-3), [terms["equation"]])()
    products = [line for line in program.splitlines() if " dot(" in line]
    assert {"operand_precision={highest,highest}" in line for line in products} == {True}
