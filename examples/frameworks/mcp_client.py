import asyncio

from mcp import ClientSession, StdioServerParameters, stdio_client


async def main():
    server = StdioServerParameters(command="pagergym", args=["mcp", "desk/it-only"])
    async with stdio_client(server) as streams, ClientSession(*streams) as session:
        await session.initialize()
        page = await session.call_tool("read_page")
        print(page.content[0].text)
        last = await session.call_tool("end_episode")
        print("reward:", last.meta["pagergym/observation"]["grade"]["reward"])


asyncio.run(main())
