from itertools import permutations, product

import pytest

from planrunner.core.errors import PlanMistake
from planrunner.gpu.runtimes import narrow_visibility, visible_indices

ROCR, HIP, CUDA = (f"{prefix}_VISIBLE_DEVICES" for prefix in ("ROCR", "HIP", "CUDA"))


@pytest.mark.parametrize(
    ("environ", "visible"),
    [
        ({}, [0, 1, 2, 3]),
        ({ROCR: ""}, []),
        ({HIP: ""}, []),
        ({CUDA: ""}, []),
        ({HIP: "", CUDA: "2"}, []),
        ({HIP: "-1"}, []),
        ({HIP: "3,1"}, [3, 1]),
        ({HIP: "1,9,2"}, [1]),
        ({HIP: "1,x,2"}, [1]),
        ({HIP: "1, 2"}, [1]),
        ({HIP: "1,1,2"}, [1, 2]),
        ({ROCR: "1, 2,2,3"}, [1, 2]),
        ({ROCR: "2,3", HIP: "1"}, [3]),
        ({ROCR: "2,3", HIP: "2,3"}, []),
        ({CUDA: "2"}, [2]),
        ({CUDA: "2", HIP: "1"}, [1]),
    ],
)
def test_hips_rules_decide_what_is_visible(environ, visible):
    assert visible_indices(4, environ) == visible


@pytest.mark.parametrize("backend", ["hip", "sim"])
def test_narrowing_leaves_exactly_the_chosen_of_the_gpus_that_were_visible(backend):
    for values in product([None, "", "3,1,2", "1,1,0", "0,x,1"], repeat=3):
        given = {k: v for k, v in zip((ROCR, HIP, CUDA), values, strict=True) if v is not None}
        before = visible_indices(4, given)
        for chosen in (p for n in range(3) for p in permutations(range(len(before)), n)):
            after = visible_indices(4, given | narrow_visibility(backend, chosen, given))
            assert after == [before[index] for index in chosen], (given, chosen)


@pytest.mark.parametrize(
    ("environ", "indices", "value"),
    [
        ({HIP: "5"}, [1, 1], "1"),
        ({CUDA: "4, 6"}, [1], "6"),
        ({CUDA: "GPU-aa,MIG-bb"}, [1, 0], "MIG-bb,GPU-aa"),
        ({CUDA: "4,6"}, [], "-1"),
    ],
)
def test_narrowing_on_cuda_keeps_the_schedulers_names(environ, indices, value):
    assert narrow_visibility("cuda", indices, environ) == {CUDA: value}


@pytest.mark.parametrize("backend", ["hip", "cuda"])
@pytest.mark.parametrize("index", [-1, 2])
def test_narrowing_cannot_reach_outside_what_was_given(backend, index):
    with pytest.raises(PlanMistake, match=f"there is no GPU {index}"):
        narrow_visibility(backend, [index], {CUDA: "4,6"})
