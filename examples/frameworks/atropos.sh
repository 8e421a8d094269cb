exec python -m pagergym.adapters.atropos serve --env.tasks "${TASKS:-desk}" \
    --env.rollout_server_url "$ATROPOS_URL" --env.tokenizer_name "$MODEL" \
    --openai.model_name "$MODEL" --openai.base_url "$MODEL_URL" "$@"
