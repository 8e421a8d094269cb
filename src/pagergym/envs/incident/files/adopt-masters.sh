find {{master}} -type f -printf '/%P\n' | while read -r file; do
    if [ -f "$file" ]; then cp -p "$file" "{{master}}$file"; else rm "{{master}}$file"; fi
done
