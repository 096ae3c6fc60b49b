import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { Router } from 'wouter';
import { queryClient } from './api/queries.ts';
import { App } from './shell/app.tsx';
import { APP_PATH } from './shell/urls.ts';

if (!location.pathname.startsWith(APP_PATH)) history.replaceState(null, '', APP_PATH);

createRoot(document.getElementById('root') ?? document.body).render(
  <QueryClientProvider client={queryClient}>
    <Router base={APP_PATH}>
      <App />
    </Router>
  </QueryClientProvider>,
);
