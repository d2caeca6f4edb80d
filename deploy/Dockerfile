# One image for the client, the scheduler and the workers, which must have the same packages.
# From the top of the repository:  docker build -f deploy/Dockerfile -t metadask .
FROM python:3.12-slim

# The MALLOC settings keep glibc from paging in every large temporary array anew under Dask.
ENV MALLOC_MMAP_THRESHOLD_=33554432 \
    MALLOC_TOP_PAD_=67108864 \
    OMP_NUM_THREADS=1 \
    MKL_NUM_THREADS=1 \
    OPENBLAS_NUM_THREADS=1 \
    XDG_CACHE_HOME=/tmp/cache

COPY pyproject.toml README.md /src/
COPY metadask /src/metadask
RUN pip install --no-cache-dir "/src[s3]" bokeh ipywidgets jupyterlab
# For the processor that builds the image. On another kind, a container compiles once for itself.
RUN metadask compile && rm -rf /tmp/cache

ARG UID=1000
RUN useradd --create-home --uid "$UID" metadask && install -d -o metadask /data
USER $UID
WORKDIR /data

CMD ["metadask", "--help"]
