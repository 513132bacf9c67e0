FROM python:3.11.14-slim-bookworm AS base
# numba's cache is keyed by the CPU's model, so kernels tuned to the builder's would go unused.
ENV PATH=/opt/stream-nb/bin:$PATH NUMBA_CPU_NAME=generic

FROM base AS build
WORKDIR /source
COPY . .
RUN python -m venv --without-pip /opt/stream-nb \
    && pip --python /opt/stream-nb/bin/python install --no-cache-dir -c constraints.txt '.[avro]' \
    && stream-nb compile --all

FROM base
COPY --from=build /opt/stream-nb /opt/stream-nb
ENV NUMBA_CACHE_DIR=/tmp/kernels MPLCONFIGDIR=/tmp/matplotlib
ENV STREAM_NB_HTTP__HOST=0.0.0.0 STREAM_NB_HTTP__PORT=8000
USER 10001:10001
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=2m CMD ["python", "-c", \
    "from http.client import *; c = HTTPConnection('127.0.0.1', 8000); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
ENTRYPOINT ["stream-nb"]
CMD ["run"]
