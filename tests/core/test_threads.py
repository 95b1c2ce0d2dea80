import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import ThreadpoolController, threadpool_limits

from benchmark_binarsity.core.threads import one_blas_thread, thread_map


def blas_threads():
    """NumPy's and SciPy's. Other tests load further libraries, some with a single thread."""
    pools = ThreadpoolController().select(user_api="blas").info()
    return {
        each["num_threads"] for each in pools if re.search(r"\b(numpy|scipy)\b", each["filepath"])
    }


def test_blas_gets_its_threads_back_when_a_later_fit_ends_last():
    later_fit = one_blas_thread()
    with threadpool_limits(2, "blas"), ThreadPoolExecutor(1) as other_thread:
        with one_blas_thread():
            other_thread.submit(later_fit.__enter__).result()
            assert blas_threads() == {1}
        other_thread.submit(later_fit.__exit__, None, None, None).result()
        assert blas_threads() == {2}


@pytest.mark.parametrize("n_threads", [1, 2, 5])
def test_results_keep_the_order_of_the_items(n_threads):
    assert thread_map(lambda k: k * k, range(50), n_threads) == [k * k for k in range(50)]


@pytest.mark.parametrize("in_caller", [True, False])
def test_a_failure_in_either_thread_is_raised(in_caller):
    both_at_work, caller = threading.Barrier(2), threading.get_ident()

    def work(_):
        both_at_work.wait(30)
        if (threading.get_ident() == caller) == in_caller:
            raise IndexError("of the work")

    with pytest.raises(IndexError, match="of the work"):
        thread_map(work, range(2), 2)
