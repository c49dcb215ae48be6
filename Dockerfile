# The last stage, `service`, is the web process and the worker. `--target gpu` adds torch and nvcc.
ARG BASE=python:3.11-slim-bookworm
ARG CUDA=nvidia/cuda:13.0.2-devel-ubuntu22.04

FROM ${BASE} AS agents
RUN apt-get update && apt-get install -y --no-install-recommends npm
COPY docker/agent-programs.txt /tmp/
# Debian's npm also fetches the builds for musl, which are 700 MB.
RUN xargs npm install --prefix /opt/agents < /tmp/agent-programs.txt \
    && rm -rf /opt/agents/node_modules/*-musl /opt/agents/node_modules/@*/*-musl

FROM ${BASE} AS python
RUN python -m venv /opt/skillratchet
COPY . /source
RUN /opt/skillratchet/bin/pip install --no-cache-dir -c /source/constraints.txt "/source[local]"

FROM ${BASE} AS common
RUN apt-get update \
    && apt-get install -y --no-install-recommends bubblewrap curl g++ git make nodejs procps ripgrep \
    && rm -rf /var/lib/apt/lists/*
RUN useradd --create-home --uid 10001 ratchet \
    && install -d -o ratchet -g ratchet -m 700 /data /downloads
COPY --from=agents /opt/agents /opt/agents
COPY --from=python /opt/skillratchet /opt/skillratchet
ENV PATH=/opt/skillratchet/bin:/opt/agents/node_modules/.bin:$PATH \
    HF_HOME=/downloads \
    SKILLRATCHET_HOME=/data \
    SKILLRATCHET_LOG_FORMAT=json \
    SKILLRATCHET_LOG_LEVEL=info
WORKDIR /home/ratchet
ENTRYPOINT ["skillratchet"]

FROM ${CUDA} AS cuda

FROM common AS gpu
COPY --from=cuda /usr/local/cuda-13.0 /usr/local/cuda
# PyPI's build of this torch is for CUDA 13, as nvcc is.
RUN pip install --no-cache-dir torch==2.13.0 triton ninja setuptools
ENV PATH=$PATH:/usr/local/cuda/bin CUDA_HOME=/usr/local/cuda
USER 10001
CMD ["worker", "--queues", "trials,gpu"]

FROM common AS service
USER 10001
EXPOSE 8000
CMD ["serve", "--host", "0.0.0.0"]
