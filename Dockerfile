FROM python:3.13-slim
WORKDIR /source
COPY requirements.txt .
RUN pip install --no-cache-dir --requirement requirements.txt
COPY . .
RUN pip install --no-cache-dir --no-deps . \
    && useradd --system ironbrain \
    && install --directory --owner ironbrain --mode 700 /data

USER ironbrain
WORKDIR /data
ENV IRONBRAIN_DATA_DIR=/data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["ironbrain"]
CMD ["serve", "--host", "0.0.0.0"]
