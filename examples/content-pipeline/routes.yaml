# A content pipeline written as a handler. From the project's root:
#   routeboard ui --routes examples/content-pipeline/routes.yaml
routes:
  - id: blog-post
    label: Blog post
    description: Write a blog post or article on a topic.
    keywords: [post, article, write, blog]
    examples:
      - Write a post about keeping a changelog
      - We need an article that explains feature flags to managers
      - Draft a blog entry on our move to Postgres
    preset: Write a post for new team leads on running a weekly meeting in 25 minutes.
    handler: pipeline.py:handle

  - id: headlines
    description: Suggest titles for a text or a topic.
    keywords: [headline, title]
    examples:
      - Give me five titles for a talk on caching
      - What should we call this announcement?
      - Suggest a headline for our pricing change
    preset: Suggest headlines for a post on why we stopped estimating tickets.
    agents: [headline-writer]
