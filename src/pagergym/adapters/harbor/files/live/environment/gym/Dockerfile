# The episode. Build its base with scripts/container.sh, in a checkout of pagergym.
ARG GYM=pagergym
FROM $GYM

COPY pagergym.json /task/
ENTRYPOINT ["python", "-m", "pagergym.adapters.harbor.live", "serve"]
CMD ["/task/pagergym.json"]
