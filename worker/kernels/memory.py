"""How the judge reaches into a child's tensors. It goes one way: the judge shares nothing."""

import ctypes
import functools
import os
import time
from typing import Any, Protocol

import torch

from worker.kernels.wire import Message

_CPU_FLUSH_BYTES = 64 << 20
_LAZY_PEER_ACCESS = 1


class Memory(Protocol):
    """A place is what `locate` said in the child. A false one raises OSError or ValueError."""

    def read(self, place: Message, into: torch.Tensor) -> None: ...

    def write(self, place: Message, source: torch.Tensor) -> None: ...


def locate(tensor: torch.Tensor, *, gpu: bool) -> Message:
    """In the child: where a contiguous tensor's bytes lie."""
    if not gpu:
        return {"address": tensor.data_ptr()}
    base, _ = _allocation(tensor.data_ptr())
    handle = _Handle()
    _cuda("cuIpcGetMemHandle", ctypes.byref(handle), ctypes.c_uint64(base))
    return {"handle": bytes(handle).hex(), "offset": tensor.data_ptr() - base}


class ProcessMemory:
    def __init__(self, pid: int) -> None:
        self._file = os.open(f"/proc/{pid}/mem", os.O_RDWR)

    def read(self, place: Message, into: torch.Tensor) -> None:
        self._transfer(os.preadv, place, into)

    def write(self, place: Message, source: torch.Tensor) -> None:
        self._transfer(os.pwritev, place, source)

    def _transfer(self, move: Any, place: Message, tensor: torch.Tensor) -> None:
        data = memoryview((ctypes.c_char * tensor.nbytes).from_address(tensor.data_ptr()))
        done = 0
        while done < len(data):
            if not (moved := move(self._file, [data[done:]], place["address"] + done)):
                raise OSError("the memory is gone")
            done += moved


class CardMemory:
    """Copies are kernels, not transfers: a card runs one process's kernels at a time, so no work
    of the child's can hide behind them."""

    def __init__(self) -> None:
        self._opened: dict[str, torch.Tensor] = {}

    def read(self, place: Message, into: torch.Tensor) -> None:
        _copy(self._view(place, into.nbytes), raw(into))

    def write(self, place: Message, source: torch.Tensor) -> None:
        _copy(raw(source), self._view(place, source.nbytes))

    def _view(self, place: Message, size: int) -> torch.Tensor:
        handle, start = place["handle"], place["offset"]
        if handle not in self._opened:
            self._opened[handle] = torch.as_tensor(_Mapping(handle), device="cuda")
        if not 0 <= start <= len(self._opened[handle]) - size:
            raise ValueError("the tensor lies outside its allocation")
        return self._opened[handle][start : start + size]


class Caches:
    """Empties the device's caches before each call."""

    def __init__(self, device: str) -> None:
        self._gpu = device == "cuda"
        size = 2 * torch.cuda.get_device_properties().L2_cache_size if self._gpu else 0
        self._filler = torch.zeros((size or _CPU_FLUSH_BYTES) // 4, device=device)

    def flush(self) -> None:
        if self._gpu:
            _cuda("cuCtxResetPersistingL2Cache")
        self._filler.add_(1)
        synchronize(self._filler)

    def wait_for_turn(self) -> float:
        """Seconds that a trivial kernel took: long where another process has work on the card."""
        start = time.perf_counter()
        synchronize(self._filler[:1].zero_())
        return time.perf_counter() - start


def synchronize(tensor: torch.Tensor) -> None:
    """Waits for every stream of this process."""
    if tensor.device.type == "cuda":
        _cuda("cuCtxSynchronize")


class _Handle(ctypes.Structure):
    _fields_ = [("bytes", ctypes.c_ubyte * 64)]


class _Mapping:
    """Another process's allocation, in the form that torch can wrap."""

    def __init__(self, handle: str) -> None:
        address = ctypes.c_uint64()
        opaque = _Handle.from_buffer_copy(bytes.fromhex(handle))
        _cuda("cuIpcOpenMemHandle_v2", ctypes.byref(address), opaque, _LAZY_PEER_ACCESS)
        self.__cuda_array_interface__ = {
            "shape": (_allocation(address.value)[1],),
            "typestr": "|u1",
            "data": (address.value, False),
            "version": 2,
        }


def raw(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.view(-1).view(torch.uint8)


def _copy(source: torch.Tensor, target: torch.Tensor) -> None:
    if not (len(source) % 8 or source.storage_offset() % 8 or target.storage_offset() % 8):
        source, target = source.view(torch.int64), target.view(torch.int64)
    torch.add(source, 0, out=target)


def _allocation(address: int) -> tuple[int, int]:
    base, size = ctypes.c_uint64(), ctypes.c_size_t()
    pointer = ctypes.c_uint64(address)
    _cuda("cuMemGetAddressRange_v2", ctypes.byref(base), ctypes.byref(size), pointer)
    return base.value, size.value


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _cuda(function: str, *arguments: Any) -> None:
    if status := getattr(_driver(), function)(*arguments):
        text = ctypes.c_char_p()
        _driver().cuGetErrorString(status, ctypes.byref(text))
        raise OSError(f"CUDA error in {function}: {(text.value or b'unknown').decode()}")
