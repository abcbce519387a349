# From the repository's root: docker build -f docker/Dockerfile -t mediaindex .
FROM python:3.14-trixie AS build

# For CUDA, pass the index that pytorch.org names for your driver.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN python -m venv /opt/mediaindex
ENV PATH=/opt/mediaindex/bin:$PATH
WORKDIR /src

# The requirements get layers of their own, so that a change to the code doesn't fetch them again.
COPY requirements.txt constraints.txt ./
# torch's own dependencies come with the rest, since its index may lack their pinned versions.
RUN pip install --no-cache-dir -c constraints.txt --no-deps --index-url "$TORCH_INDEX" torch torchaudio \
    && pip install --no-cache-dir -c constraints.txt -r requirements.txt
COPY . .
RUN CMAKE_ARGS=-DPYBIND11_FINDPYTHON=ON pip install --no-cache-dir -c constraints.txt ".[otio]"


FROM python:3.14-slim-trixie

# tini passes signals on, and reaps what a killed analysis or PostgreSQL leaves behind.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 1000 --user-group --create-home --home-dir /var/lib/mediaindex mediaindex
COPY --from=build /opt/mediaindex /opt/mediaindex
ENV PATH=/opt/mediaindex/bin:$PATH \
    MEDIAINDEX_HOME=/var/lib/mediaindex \
    HF_HOME=/var/lib/mediaindex/encoders

USER 1000:1000
VOLUME /var/lib/mediaindex
EXPOSE 8000
ENTRYPOINT ["tini", "--", "mediaindex"]
CMD ["serve", "--host", "0.0.0.0"]
