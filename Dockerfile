# One image serves as API and worker. For a GPU worker, build with --build-arg EXTRAS=[gpu].
FROM python:3.11-slim
ARG EXTRAS=""
RUN --mount=type=bind,target=/src \
    pip install --no-cache-dir --constraint /src/requirements.lock "/src${EXTRAS}"
RUN useradd --create-home spansense
USER spansense
WORKDIR /home/spansense
EXPOSE 8000
ENTRYPOINT ["spansense"]
CMD ["serve", "--host", "0.0.0.0"]
