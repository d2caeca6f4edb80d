# One image for the client, the scheduler and the workers, which must have the same packages.
# From the top of the repository:  docker build -f deploy/Dockerfile -t metadask .
FROM python:3.12-slim

# The MALLOC settings keep glibc from paging in every large temporary array anew under Dask.
ENV MALLOC_MMAP_THRESHOLD_=33554432 \
    MALLOC_TOP_PAD_=67108864 \
    OMP_NUM_THREADS=1 \
    MKL_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1 \
    NUMBA_CACHE_DIR=/tmp/numba

COPY pyproject.toml README.md /src/
COPY metadask /src/metadask
RUN pip install --no-cache-dir "/src[s3]" bokeh ipywidgets jupyterlab

ARG UID=1000
RUN useradd --create-home --uid "$UID" metadask && install -d -o metadask /data
USER $UID
WORKDIR /data

CMD ["metadask", "--help"]
