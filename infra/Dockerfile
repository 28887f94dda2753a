# From the repository's root:
#   docker build -f infra/Dockerfile --target cpu -t beltlab:cpu .
#   docker build -f infra/Dockerfile --target gpu -t beltlab:gpu .

FROM python:3.11-slim-bookworm AS base
# For the PDFs, in any script that a plant's name may use.
RUN apt-get update && apt-get install -y --no-install-recommends fonts-liberation fonts-noto-cjk \
    && rm -rf /var/lib/apt/lists/*
# A company's own authorities. boto3 would trust only the list that it brings along.
COPY infra/certificates/ /usr/local/share/ca-certificates/
RUN update-ca-certificates
ENV AWS_CA_BUNDLE=/etc/ssl/certs/ca-certificates.crt
RUN useradd --uid 10001 --home-dir /data --create-home beltlab && python -m venv /opt/beltlab
# The libraries keep their caches, such as pretrained networks and compiled code, under HOME.
ENV PATH=/opt/beltlab/bin:$PATH HOME=/data BELTLAB_HOME=/data PYTHONUNBUFFERED=1
WORKDIR /data
EXPOSE 8000
ENTRYPOINT ["beltlab"]
CMD ["--help"]

FROM base AS build
ENV HOME=/root PIP_NO_CACHE_DIR=1 PIP_CONSTRAINT=/source/constraints.txt
WORKDIR /source
COPY constraints.txt ./

# torch comes first and alone, so that a change of the source does not download it again.
FROM build AS build-cpu
RUN pip install --no-deps --index-url https://download.pytorch.org/whl/cpu torch
COPY . .
RUN pip install ".[postgres,pretrained,redis,s3]"

# PyPI's build brings CUDA along. The machine needs only NVIDIA's driver and container toolkit.
FROM build AS build-gpu
RUN pip install torch
COPY . .
RUN pip install ".[postgres,pretrained,redis,s3]"

FROM base AS gpu
COPY --from=build-gpu /opt/beltlab /opt/beltlab
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
# torch would build some operations with Triton, which needs a C compiler.
ENV TORCH_DISABLE_NATIVE_JIT=1
USER 10001

FROM base AS cpu
COPY --from=build-cpu /opt/beltlab /opt/beltlab
USER 10001
