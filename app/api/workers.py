"""Who is working, and what waits for them."""

from fastapi import APIRouter
from pydantic import BaseModel

from app.dependencies import ScopeDep
from skillratchet.archive import workers
from skillratchet.equipment import Equipment

router = APIRouter(prefix="/workers", tags=["workers"])


class WorkerView(BaseModel):
    name: str
    queues: list[str]
    slots: int
    busy: int
    equipment: Equipment  # for kernels


class QueueView(BaseModel):
    name: str
    served: bool
    waiting: int  # of this project's work
    in_hand: int


class Workers(BaseModel):
    workers: list[WorkerView]
    queues: list[QueueView]


@router.get("")
def get_workers(scope: ScopeDep) -> Workers:
    served = workers.served_queues(scope.session)
    return Workers(
        workers=[
            WorkerView(
                name=w.name,
                queues=w.queues.split(","),
                slots=w.slots,
                busy=w.busy,
                equipment=Equipment.model_validate(w.equipment),
            )
            for w in workers.alive(scope.session)
        ],
        queues=[
            QueueView(name=name, served=name in served, waiting=waiting, in_hand=in_hand)
            for name, (waiting, in_hand) in workers.backlog(scope).items()
        ],
    )
