"""What an LLM adds. It only proposes: code checks each proposal against its evidence, and does the writing."""
