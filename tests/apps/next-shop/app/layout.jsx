export default function RootLayout({ children }) {
  return (
    <html lang="en">
      <head>
        {process.env.NODE_ENV === "development" && <script src="http://localhost:4100/vagus.js" />}
      </head>
      <body>{children}</body>
    </html>
  );
}
